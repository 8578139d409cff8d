# shellcheck shell=bash
compose() {
    docker-compose --file "$deploy/compose/compose.yaml" "$@"
}

check_profile() {
    local profile=$1 project=$work/compose-$1.json node source
    step "Compose, profile $profile"
    compose --profile "$profile" config --format json > "$project"
    for source in $(jq -r '.services[].volumes[]? | select(.type == "bind").source' "$project"); do
        [[ -e $source ]] || fail "$source is mounted but does not exist"
    done
    local nodes
    nodes=$(jq -r '.services | with_entries(select(.value.build)) | keys[]' "$project")
    for node in $nodes; do
        check_node "$deploy/compose/config/kehai.toml" < <(jq ".services[\"$node\"].environment" "$project")
    done
    [[ $(grep -o 'kehai[^:]*' "$deploy/compose/prometheus/$profile.yaml") == "$nodes" ]] ||
        fail "Prometheus does not scrape exactly these nodes: $nodes"
}

step "Compose has no default secrets"
fails_saying "see the top of compose.yaml" compose --profile single config
deploy/new-keys "$deploy/compose/.env" KEHAI_PEER_KEYS GRAFANA_PASSWORD
fails_saying "exists" deploy/new-keys "$deploy/compose/.env"
check_profile single
check_profile cluster
