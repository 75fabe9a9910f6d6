# containerd 1.6 to 2.3: the top level and the CRI plugin, whose tables format 3 spreads over three names.
runtime: &runtime
  ? runtime_type runtime_path runtime_engine runtime_root base_runtime_spec cni_conf_dir snapshotter sandboxer
    sandbox_mode io_type
  : text
  privileged_without_host_devices privileged_without_host_devices_all_devices_allowed cgroup_writable: flag
  pod_annotations container_annotations: [text]
  options: {SystemdCgroup NoPivotRoot NoNewKeyring: flag, BinaryName Root ConfigPath TypeUrl: text}
cri: &cri
  ? disable_apparmor disable_cgroup disable_hugetlb_controller disable_proc_mount disable_tcp_service
    device_ownership_from_security_context enable_cdi enable_criu enable_selinux enable_tls_streaming
    enable_unprivileged_icmp enable_unprivileged_ports ignore_image_defined_volumes image_pull_with_sync_fs
    netns_mounts_under_state_dir restrict_oom_score_adj systemd_cgroup tolerate_missing_hugetlb_controller
    use_local_image_pull disable_snapshot_annotations discard_unpacked_layers
  : flag
  max_concurrent_downloads max_container_log_line_size selinux_category_range stats_collect_period: any
  ? drain_exec_sync_io_timeout image_pull_progress_timeout sandbox_image snapshotter stream_idle_timeout
    stream_server_address stream_server_port unset_seccomp_profile
  : text
  cdi_spec_dirs: [text]
  pinned_images: {"*": text}
  cni: {bin_dir conf_dir conf_template ip_pref: text, bin_dirs: [text], max_conf_num: number, setup_serially: flag}
  containerd:
    default_runtime_name snapshotter: text
    disable_snapshot_annotations discard_unpacked_layers no_pivot: flag
    default_runtime untrusted_workload_runtime: *runtime
    runtimes: {"*": *runtime}
  registry:
    config_path: text
    mirrors: {"*": {endpoint: [text]}}
    configs: {"*": {auth: {username password auth identitytoken: text}, tls: {insecure_skip_verify: flag, ca_file cert_file key_file: text}}}
    auths headers: any
shape:
  version: any
  root state temp plugin_dir: text
  oom_score: number
  disabled_plugins required_plugins imports: [text]
  cgroup debug grpc metrics proxy_plugins stream_processors timeouts ttrpc: {"*": any}
  plugins:
    cri io.containerd.grpc.v1.cri io.containerd.cri.v1.runtime io.containerd.cri.v1.images: *cri
