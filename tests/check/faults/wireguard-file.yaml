# error[file-invalid] at line 16: this is no address range, so wg-quick refuses the file
apiVersion: swc/v1
name: demo
secrets:
  vpn: {file: /etc/vpn.key, trim: true}
nodes:
  host-1:
    packages: {wireguard-tools: true}
    files:
      /etc/wireguard/wg0.conf:
        content: |
          [Interface]
          PrivateKey = ${{ secrets.vpn }}
          [Peer]
          PublicKey = AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAE=
          AllowedIPs = 198.51.100.0/24/32
