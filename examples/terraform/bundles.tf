# Reads what `swc-gen bundle` wrote. This file suits any provider.

variable "out" {
  description = "The output folder of swc-gen bundle"
  type        = string
  default     = "out"
}

locals {
  index = jsondecode(file("${var.out}/index.json"))

  # In base64, since user-data that had to be gzipped is not text.
  user_data = { for name, node in local.index.nodes : name => sensitive(filebase64("${var.out}/${node.userData.path}")) }
}

output "bytes_to_spare" {
  value = { for name, node in local.index.nodes : name => try(node.userData.limit - node.userData.size, null) }
}
