# A Debian AMI for one pool:
#
#   swc-gen image cluster.yaml --pool web --executor swc-boot-x86_64
#   packer init aws.pkr.hcl
#   packer build aws.pkr.hcl

packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1.3"
    }
  }
}

variable "out" {
  description = "The output folder of swc-gen image"
  type        = string
  default     = "out"
}

variable "pool" {
  type    = string
  default = "web"
}

variable "region" {
  type    = string
  default = "eu-central-1"
}

locals {
  index  = jsondecode(file("${abspath(var.out)}/index.json"))
  image  = local.index.images[var.pool]
  is_arm = local.image.arch == "aarch64"
}

source "amazon-ebs" "debian" {
  ami_name                  = "${local.index.cluster}-${var.pool}-${substr(local.image.bundle.sha256, 0, 12)}"
  region                    = var.region
  instance_type             = local.is_arm ? "t4g.small" : "t3.small"
  ssh_username              = "admin"
  ssh_clear_authorized_keys = true

  source_ami_filter {
    filters     = { name = local.is_arm ? "debian-13-arm64-*" : "debian-13-amd64-*" }
    owners      = ["136693071363"] # Debian
    most_recent = true
  }
}

build {
  sources = ["source.amazon-ebs.debian"]

  provisioner "file" {
    source      = "${var.out}/${local.image.bundle.path}"
    destination = "/tmp/bundle.tar.gz"
  }

  # It comes last, since it removes the machine's identity.
  provisioner "shell" {
    script          = "${path.root}/bake.sh"
    execute_command = "cloud-init status --wait; sudo sh {{ .Path }} /tmp/bundle.tar.gz ${local.image.executor} && rm /tmp/bundle.tar.gz"
  }
}
