# shellcheck shell=bash
start_api_server() {
    local etcd peer port token
    etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port)
    port=$(free_port) token=$(openssl rand -hex 24)
    start etcd etcd --data-dir "$work/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
    echo "$token,admin,admin,system:masters" > "$work/tokens.csv"
    quietly openssl genrsa -out "$work/accounts.key" 2048
    start api-server kube-apiserver --etcd-servers "$etcd" --cert-dir "$work/api" \
        --bind-address 127.0.0.1 --secure-port "$port" --advertise-address 127.0.0.1 \
        --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
        --token-auth-file "$work/tokens.csv" --authorization-mode RBAC \
        --service-account-issuer https://127.0.0.1 --service-account-key-file "$work/accounts.key" \
        --service-account-signing-key-file "$work/accounts.key"
    export KUBECONFIG=$work/kubeconfig
    : > "$KUBECONFIG"
    connection=(--server "https://127.0.0.1:$port" --token "$token" --cache-dir "$work/kubectl"
        --certificate-authority "$work/api/apiserver.crt" --warnings-as-errors)
    wait_until "the API server is ready" api get --raw /readyz
}

api() {
    kubectl "${connection[@]}" "$@"
}

# Each pod is submitted too: the server checks a pod more strictly than a template.
check_overlay() {
    local overlay=$1 objects=$work/kubernetes-$1.json pod
    shift
    step "Kubernetes, overlay $overlay"
    fails_saying keys.env kubectl kustomize "$deploy/kubernetes/$overlay"
    deploy/new-keys "$deploy/kubernetes/$overlay/keys.env" "$@"
    api apply --dry-run=server --kustomize "$deploy/kubernetes/$overlay" --output json > "$objects"
    jq -c --from-file tests/tier2/deploy/pods.jq "$objects" > "$work/pods"
    [[ -s $work/pods ]] || fail "the overlay $overlay has no pods"
    while read -r pod; do
        jq .pod <<< "$pod" | api create --dry-run=server --filename -
        jq -er .config <<< "$pod" > "$work/pod.toml"
        check_node "$work/pod.toml" < <(jq .variables <<< "$pod")
    done < "$work/pods"
}

start_api_server
# A dry run needs the namespace, and its pods need the account that a controller would add.
api apply --filename "$deploy/kubernetes/common/namespace.yaml"
api create serviceaccount default --namespace kehai
check_overlay single
check_overlay cluster KEHAI_PEER_KEYS
