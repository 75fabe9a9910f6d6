# Bakes a root file system that is unpacked or mounted on this machine. It needs no plugin:
#
#   swc-gen image cluster.yaml --pool web
#   sudo packer build -var root=/mnt/image directory

variable "out" {
  description = "The output folder of swc-gen image"
  type        = string
  default     = "out"
}

variable "pool" {
  type    = string
  default = "web"
}

variable "root" {
  description = "The root file system to bake"
  type        = string
}

locals {
  image = jsondecode(file("${abspath(var.out)}/index.json")).images[var.pool]
}

source "null" "directory" {
  communicator = "none"
}

build {
  sources = ["source.null.directory"]

  provisioner "shell-local" {
    env = {
      BAKE     = "${path.root}/../bake.sh"
      ARCHIVE  = "${var.out}/${local.image.bundle.path}"
      EXECUTOR = local.image.executor
      ROOT     = var.root
    }
    inline = ["sh \"$BAKE\" \"$ARCHIVE\" \"$EXECUTOR\" --root \"$ROOT\""]
  }
}
