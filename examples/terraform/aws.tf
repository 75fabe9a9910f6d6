# One instance for each node:
#
#   swc-gen bundle ../packer/cluster.yaml -o out
#   terraform init
#   terraform apply -var ami=AMI -var subnet=SUBNET

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "ami" {
  description = "An image that holds swc-boot"
  type        = string
}

variable "subnet" {
  type = string
}

resource "aws_instance" "node" {
  for_each = local.index.nodes

  ami              = var.ami
  instance_type    = each.value.arch == "aarch64" ? "t4g.small" : "t3.small"
  subnet_id        = var.subnet
  private_ip       = one([for address in each.value.addresses : address if !strcontains(address, ":")])
  user_data_base64 = local.user_data[each.key]
  tags             = { Name = each.key, Cluster = local.index.cluster }

  # User-data acts only on the first boot. To make a changed node anew, use `terraform apply -replace`.
  lifecycle {
    ignore_changes = [user_data_base64]
  }
}
