# Calls curl, to learn whether the cluster exists. Only a certificate from the cluster's CA proves that it does.
# An outcome that proves nothing either way is left in $unclear.
unclear=
is_up() {
    status=0
    said=$(curl -qsSg --noproxy '*' --connect-timeout 5 --max-time 10 -o /dev/null "$@" 2>&1) || status=$?
    case $status:$said in
        0:*) return 0 ;;
        # Nothing is there, or a load balancer has no server to pass the call to.
        6:* | 7:* | 28:* | 35:* | 52:* | 55:* | 56:*) ;;
        # It is of another cluster.
        60:*issuer* | 60:*self?signed* | 60:*'signer not trusted'* | 60:*'signature failure'*) ;;
        *) unclear="cannot tell whether the cluster exists at $1; check curl and the clock: $said" ;;
    esac
    return 1
}

# Chooses the flag that founds the cluster, or the one that joins it.
set -eu
ca=/var/lib/k0s/pki/ca.crt
choice=/etc/swc/node/found-or-join.env

record() { echo "FOUND_OR_JOIN=$1" >"$choice"; sync "$choice"; exit 0; }
join_if_up() { if is_up "https://$1/ping" --cacert "$ca"; then echo "$1 answers, so this node joins"; record "$2"; fi; }

join_if_up 192.0.2.5:9443 '--token-file=/etc/swc/node/token'
join_if_up 192.0.2.12:9443 '--token-file=/etc/swc/node/token'
join_if_up 192.0.2.13:9443 '--token-file=/etc/swc/node/token'
[ -z "$unclear" ] || { echo "$unclear" >&2; exit 1; }
record ''
