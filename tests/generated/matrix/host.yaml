# Every host setting, on a machine of its own and on each platform.
apiVersion: swc/v1
name: matrix
delivery: {executor: download, baseUrl: "https://files.example.org/swc/"}
secrets:
  built: {build: true}
  read: {file: /run/provisioner/key, trim: true}
facts:
  rack: {command: [cat, /etc/rack]}

vars:
  hash: 76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17
  packaged: ${{ vars.os in ['debian', 'ubuntu', 'rhel'] }}

defaults:
  os: ${{ vars.os }}
  users:
    app: {system: true}
    ops:
      sudo: true
      groups: [adm]
      sshKeys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org"]
  files:
    /etc/app/plain.conf: {content: "100% $HOME\n"}
    /etc/app/app.json: {content: '{"rack": "${{ facts.rack }}", "key": "${{ secrets.built }}"}', owner: app}
    /home/ops/.profile: {content: "umask 027\n", owner: ops}
  directories: {/var/lib/app: {owner: app, mode: "0750"}}
  links: {/etc/app/current: /opt/app}
  downloads:
    /opt/app: {url: "https://files.example.org/app.tar.gz", sha256: "${{ vars.hash }}", unpack: {strip: 1}}
  packages: "${{ {'jq': true, 'htop': '3.2.2'} if vars.packaged else none }}"
  repositories: >-
    ${{ {'site': {'url': 'https://files.example.org/repo', 'keyUrl': 'https://files.example.org/key.asc',
    'keySha256': vars.hash}} if vars.packaged else none }}
  environment: {SITE: north wing}
  sysctls: {vm.max_map_count: 262144}
  kernelModules: [ip_vs]
  swap: false
  proxy: {http: "http://proxy.example.org:3128", noProxy: [example.org]}
  run:
    before: {command: [touch, /var/lib/app/before], environment: {KEY: "${{ secrets.read }}"}}
    after: {command: [touch, /var/lib/app/after], stage: after-units, retries: 2}
  services:
    app:
      command: [/opt/app/bin/app, "${{ facts.rack }}", /var/lib/data/app]
      user: app
      environment: {KEY: "${{ secrets.read }}", MODE: "a b"}
    job: {command: [/usr/bin/true]}
  units:
    job.timer: {content: "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"}
    systemd-timesyncd.service: {masked: true}
  firewall:
    inbound: drop
    allow: {ssh: {ports: [22], from: [198.51.100.0/24]}}

pools:
  elastic: {elastic: true, platform: openstack}
  # Too large for its platform, so it gets a stub.
  large:
    platform: aws
    files: {/etc/app/large: {source: large}}

nodes:
  metal:
    interfaces:
      eth0: {addresses: [192.0.2.10/24, "2001:db8::10/64"], gateways: [192.0.2.1], dns: [192.0.2.1], mtu: 1400}
    mounts: {/var/lib/data: {device: /dev/disk/by-id/virtio-data, format: xfs, options: [noatime]}}
    cloudInit: {timezone: UTC, runcmd: [[touch, /run/raw]]}
    ignition: {kernelArguments: {shouldExist: [quiet]}}
  aws: {platform: aws, updates: off}
  azure: {platform: azure, updates: immediate}
  digitalocean: {platform: digitalocean, updates: {day: sun, start: "03:30", minutes: 90}}
  gcp: {platform: gcp}
  hetzner: {platform: hetzner}
  stub: {pools: [large]}
