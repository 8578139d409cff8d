//! The main job from end to end, as the real binary: a log in, a model, scores out.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use kehai::domain::simulation::Shop;
use kehai::domain::time::{DAY, format_time};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::binary::{command, run};
use crate::support::server::{Server, serve};
use crate::support::{NOW, TestApp};

const SHOP: Shop = Shop { seed: 7, items: 50, days: 40, end: NOW };
const VISITORS: u64 = 2500;
const SEGMENTS: &str = "
[sites.default.segments.top]
top_percent = 10
[sites.default.segments.likely]
min_probability = 0.05
[sites.default.segments.mixed]
top_percent = 10
visited = '/basket'";

/// A service that holds the simulated shop, with a model trained from its running data folder.
fn trained_app() -> TestApp {
    let app = TestApp::new(SEGMENTS);
    fs::write(app.path().join("kehai.toml"), SEGMENTS).unwrap();
    app.push_log(&(0..VISITORS).flat_map(|visitor| SHOP.events(visitor)).collect::<Vec<_>>());
    run(app.path(), "train --data-dir data --lookback 7d").ok();
    assert_eq!(app.post("/models/reload", ()).ok()["models"][0]["kind"], "logistic");
    app
}

#[test]
fn served_scores_equal_offline_scores_and_decide_the_segments() {
    let app = trained_app().restart();
    fs::write(app.path().join("log.csv"), run(app.path(), "export").ok()).unwrap();
    let at = format_time(NOW);
    let offline = run(app.path(), &format!("score log.csv --config kehai.toml --at {at}")).ok();
    assert_eq!(
        offline,
        run(app.path(), &format!("score --data-dir data --config kehai.toml --at {at}")).ok()
    );

    let rows = csv::Reader::from_reader(offline.as_bytes()).into_deserialize();
    let rows: Vec<HashMap<String, String>> = rows.map(Result::unwrap).collect();
    let mut sizes = HashMap::<&str, usize>::new();
    for row in &rows {
        let answer = app.get(&format!("/score?user_id={}", row["user_id"])).ok();
        let [probability, percentile] =
            ["probability", "percentile"].map(|name| row[name].parse::<f64>().unwrap());
        assert_eq!(
            (&answer["scores"][0]["probability"], &answer["scores"][0]["percentile"]),
            (&json!(probability), &json!(percentile))
        );
        let segments: Vec<_> = row["segments"].split_whitespace().collect();
        assert_eq!(answer["segments"], json!(segments));
        assert_eq!(segments.contains(&"default:top"), percentile >= 90.0);
        assert_eq!(segments.contains(&"default:likely"), probability >= 0.05);
        assert!(percentile >= 90.0 || !segments.contains(&"default:mixed"));
        segments.into_iter().for_each(|segment| *sizes.entry(segment).or_default() += 1);
    }
    let top = sizes["default:top"];
    assert!((6..15).contains(&(100 * top / rows.len())), "{top} of {}", rows.len());
    assert!((1..top).contains(&sizes["default:mixed"]));
    assert_eq!(app.get("/segments/default:top/users").text.lines().count(), 1 + top);

    let queries = format!("user_id,at\nnobody,{at}\n{},{at}\n", rows[0]["user_id"]);
    fs::write(app.path().join("queries.csv"), queries).unwrap();
    let asked = run(app.path(), "score log.csv --config kehai.toml --queries queries.csv").ok();
    let expected = [&format!("nobody,{at},default,conversion,,,"), offline.lines().nth(1).unwrap()];
    assert_eq!(asked.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[test]
fn predicted_and_observed_conversions_agree_until_the_tracking_breaks() {
    let app = trained_app();
    let audit = || {
        let site = app.get("/models").ok()["sites"][0].take();
        let numbers =
            ["predicted", "observed"].map(|it| site["forecasts"][0][it].as_f64().unwrap());
        (numbers, site["segments"][2].clone())
    };
    let ([predicted, observed], top) = audit();
    assert!(
        observed > 10.0 && (0.6..1.6).contains(&(predicted / observed)),
        "{predicted} {observed}"
    );
    let members = app.get("/segments/default:top/users").text.lines().count() - 1;
    assert_eq!(top, json!({"id": "default:top", "members": members}));
    assert_eq!(app.metric("kehai_segment_members{segment=\"default:top\"}"), Some(members as f64));
    let series = "kehai_conversions_observed{goal=\"conversion\",site=\"default\"}";
    assert_eq!(app.metric(series), Some(observed));

    app.advance(7 * DAY);
    let ([predicted, observed], _) = audit();
    assert!(predicted > 10.0 && observed == 0.0, "{predicted} {observed}");
}

#[test]
fn a_broken_model_file_leaves_the_old_model_serving() {
    let app = trained_app();
    app.push(json!({"user_id": "u", "url": "https://shop.example/basket"}));
    let score = || app.get("/score?user_id=u").ok()["scores"][0].take();
    let (before, file) = (score(), app.path().join("models/default.conversion.model"));
    let profile = app.get("/users/u").ok()["profiles"][0]["score"].take();
    assert_eq!(profile["probability"], before["probability"]);
    assert!(
        profile["contributions"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == "shop.example/basket")
    );

    let bytes = fs::read(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
    assert!(
        app.post("/models/reload", ()).ok()["failures"][0]
            .as_str()
            .unwrap()
            .contains("default.conversion.model")
    );
    assert_eq!(
        (score(), app.metric("kehai_model_reload_failures_total")),
        (before.clone(), Some(1.0))
    );

    fs::rename(app.path().join("models"), app.path().join("unmounted")).unwrap();
    assert!(app.post("/models/reload", ()).ok()["failures"].is_array());
    assert_eq!(score(), before);

    run(app.path(), "train --data-dir data --lookback 3d").ok();
    assert_eq!(app.post("/models/reload", ()).ok()["failures"], Value::Null);
    assert_ne!(score()["model"], before["model"]);
    assert_eq!(app.get("/users/u").ok()["profiles"][0]["lookback_days"], 3.0);
}

#[test]
fn sighup_reloads_the_configuration_or_keeps_the_old_one() {
    let dir = TempDir::new().unwrap();
    let write = |toml: &str| fs::write(dir.path().join("kehai.toml"), toml).unwrap();
    write("[sites.old]");
    let mut server =
        Server::spawn(serve(dir.path()).args(["--config", "kehai.toml"]).stderr(Stdio::piped()));
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    for (toml, logged, site) in
        [("[sites.new]\nhorizn = '1d'", "horizn", "old"), ("[sites.new]", "reloaded keys", "new")]
    {
        write(toml);
        kill_process(server.pid(), Signal::HUP).unwrap();
        assert!(log.any(|line| line.unwrap().contains(logged)));
        assert!(server.send("GET", "/segments", "").unwrap().1.contains(&format!("{site}:hot")));
    }
    assert_eq!(server.metric("kehai_config_reload_failures_total"), 1.0);
}

#[test]
fn a_client_that_never_finishes_its_headers_is_dropped() {
    let dir = TempDir::new().unwrap();
    let server = Server::spawn(serve(dir.path()).env("KEHAI_IDLE_TIMEOUT", "50ms"));
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: loc").unwrap();
    let mut answer = String::new();
    drop(stream.read_to_string(&mut answer));
    assert!(!answer.contains("200"), "{answer}");
}

#[test]
fn the_demo_shows_a_rising_score_and_leaves_nothing_behind() {
    let dir = TempDir::new().unwrap();
    let mut demo = command(dir.path(), "demo --listen 127.0.0.1:0")
        .env("TMPDIR", dir.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let lines: Vec<_> = output.by_ref().take_while(|line| !line.contains("Ctrl-C")).collect();
    kill_process(Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(demo.wait().unwrap().success());

    assert!(lines[0].contains("simulated"));
    let percent =
        |line: &String| line.split_whitespace().nth(1)?.strip_suffix('%')?.parse::<f64>().ok();
    let percents: Vec<_> = lines.iter().filter_map(percent).collect();
    assert!(percents[percents.len() - 1] > 3.0 * percents[0], "{percents:?}");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn a_client_that_writes_all_before_it_reads_still_hears_the_refusal() {
    let dir = TempDir::new().unwrap();
    let server = Server::spawn(&mut serve(dir.path()));
    let (status, body) = server.send("POST", "/events", &" ".repeat(40 << 20)).unwrap();
    assert!(status == 413 && body.contains("smaller batches"), "{status} {body}");
}
