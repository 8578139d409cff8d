# shellcheck shell=bash
step "the alerts fire when they should"
promtool test rules tests/tier2/deploy/alerts.yaml
grep -oP '(?<=- alert: )\w+' deploy/prometheus/alerts.yaml | while read -r alert; do
    grep -qw "$alert" tests/tier2/deploy/alerts.yaml || fail "$alert has no test"
    grep -qw "$alert" docs/operations.md || fail "docs/operations.md does not say what to do about $alert"
done

# Starts a node in a folder of its own, with further variables.
start_node() {
    local name=$1 address=$2
    shift 2
    mkdir -p "$work/$name"
    start "$name" env -i -C "$work/$name" "KEHAI_LISTEN=$address" "$@" "$KEHAI" serve
    wait_until "the $name node listens" curl -fs "http://$address/healthz"
}

# A series appears with the first request of its kind.
start_single_node() {
    simulated_log > "$work/events.csv"
    quietly "$KEHAI" train "$work/events.csv" --models "$work/single/models"
    start_node single "$single"
    quietly "$KEHAI" push "$work/events.csv" --url "http://$single"
    quietly curl -fsS "http://$single/score?user_id=$SIMULATED_USER"
    quietly curl -fsS "http://$single/events" --data '{"user_id":"null","url":"/"}'
    fails_saying 400 curl -fsS "http://$single/score"
}

# A cluster node has all its metrics before it reaches Kafka, so this broker only listens.
start_cluster_node() {
    local port
    port=$(free_port)
    start broker python3 -c "import signal, socket; s = socket.create_server(('127.0.0.1', $port)); signal.pause()"
    start_node cluster "$clustered" "KEHAI_KAFKA_BROKERS=127.0.0.1:$port" KEHAI_KAFKA_PARTITIONS=1
}

# With Compose's own settings, only faster.
start_prometheus() {
    local folder=$deploy/compose/prometheus
    cp deploy/prometheus/alerts.yaml "$folder"
    echo "- targets: ['$single', '$clustered']" > "$folder/targets.yaml"
    sed -i 's/15s/1s/' "$folder/prometheus.yaml"
    quietly promtool check config "$folder/prometheus.yaml"
    start prometheus prometheus --config.file "$folder/prometheus.yaml" \
        --storage.tsdb.path "$work/prometheus" --web.listen-address "$prometheus"
    wait_until "both nodes are scraped" finds 'count(count_over_time(kehai_store_users[1m]) > 2) == 2'
}

finds() {
    curl -fsS "http://$prometheus/api/v1/query" --data-urlencode "query=$1" |
        jq -e '.data.result != []' > /dev/null
}

all_find() {
    local query count=0
    while read -r query; do
        finds "$query" || fail "Prometheus finds nothing for: $query"
        count=$((count + 1))
    done
    ((count > 0)) || fail "there was nothing to look for"
    echo "$count found"
}

single=127.0.0.1:$(free_port) clustered=127.0.0.1:$(free_port) prometheus=127.0.0.1:$(free_port)
start_single_node
start_cluster_node
start_prometheus

step "every series that the alerts select exists"
all_find < <(grep -oP 'kehai_\w+(\{.*?\})?' deploy/prometheus/alerts.yaml | sort -u)

step "every query of the dashboard has data"
all_find < <(jq -r '.panels[].targets[]?.expr | gsub("\\$instance"; ".+") | gsub("\\$__rate_interval"; "1m")' \
    deploy/grafana/dashboard.json)

step "every metric on the operations page exists"
all_find < <(grep -oP 'kehai_\w+' docs/operations.md | sort -u | sed 's/.*/& or &_count/')
