# What stands inside the modules of cloud-init 26.2 that first boots commonly use.
texts: &texts {or: [text, [text]]}
mirror: &mirror [{arches search: [text], uri keyid key keyserver: text, search_dns: flag}]
user: &user
  ? name expiredate gecos homedir inactive passwd hashed-passwd hashed_passwd plain-text-passwd plain_text_passwd
    primary-group primary_group selinux-user selinux_user shell snapuser uid
  : text
  doas ssh_authorized_keys ssh-authorized-keys ssh-import-id ssh_import_id: [text]
  ? lock-passwd lock_passwd no-create-home no_create_home no-log-init no_log_init no-user-group no_user_group
    create-groups create_groups ssh-redirect-user ssh_redirect_user system
  : flag
  groups sudo: any
shape:
  ? allow_public_ssh_keys apt_reboot_if_required apt_update apt_upgrade create_hostname_file disable_ec2_metadata
    disable_root manage_resolv_conf no_ssh_fingerprints package_reboot_if_required package_update package_upgrade
    prefer_fqdn_over_hostname ssh_deletekeys ssh_quiet_keygen
  : flag
  authkey_hash disable_root_opts final_message locale locale_configfile password ssh_pwauth timezone yum_repo_dir: text
  ssh_authorized_keys ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist: [text]
  apt:
    preserve_sources_list generate_mirrorlists: flag
    disable_suites: [text]
    primary security: *mirror
    add_apt_repo_match sources_list conf https_proxy http_proxy proxy ftp_proxy: text
    debconf_selections: {"*": text}
    sources: {"*": {source keyid key keyserver filename: text, append: flag}}
  ca_certs ca-certs: {remove-defaults remove_defaults: flag, trusted: [text]}
  chpasswd: {expire: flag, users: [{name password: text, type: RANDOM|hash|text}], list: *texts}
  device_aliases ssh_keys: {"*": text}
  disk_setup: {"*": {table_type: mbr|gpt, layout: any, overwrite: flag}}
  fs_setup: [{label filesystem device replace_fs partition: text, overwrite: flag, extra_opts cmd: *texts}]
  growpart: {mode: auto|growpart|gpart|off|false, devices: [text], ignore_growroot_disabled: flag}
  keyboard: {layout model variant options: text}
  mounts: [[text]]
  ntp:
    pools servers peers allow: [text]
    ntp_client: text
    enabled: flag
    config: {confpath check_exe service_name template: text, packages: [text]}
  packages: [{or: [text, [text], {apt snap: any}]}]
  phone_home: {url: text, post: *texts, tries: number}
  power_state: {delay message: text, mode: poweroff|reboot|halt, timeout: number, condition: any}
  random_seed: {file data: text, encoding: raw|base64|b64|gzip|gz, command: [text], command_required: flag}
  resize_rootfs: true|false|noblock
  resolv_conf: {nameservers searchdomains sortlist: [text], domain: text, options: any}
  rsyslog: {config_dir config_filename check_exe: text, install_rsyslog: flag, configs remotes packages service_reload_command: any}
  snap: {assertions commands: any}
  ssh: {emit_keys_to_console: flag}
  ssh_publish_hostkeys: {enabled: flag, blacklist: [text]}
  swap: {filename size maxsize: text}
  ubuntu_pro ubuntu_advantage: {enable enable_beta: [text], token: text, features config: any}
  updates: {network: {when: [boot-new-instance|boot-legacy|boot|hotplug]}}
  user: {or: [text, *user]}
  users: {or: [text, {"*": any}, [{or: [text, [text], *user]}]]}
  wireguard: {interfaces: [{name config_path content: text}], readinessprobe: [text]}
  write_files:
    - encoding: gz|gzip|gz+base64|gzip+base64|gz+b64|gzip+b64|b64|base64|text/plain
      append defer: flag
      "*": any
