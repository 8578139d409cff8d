use kehai::config::Config;
use kehai::service::Service;
use kehai::service::clock::Clock;
use serde_json::json;

use super::{view, with};
use crate::support::{NOW, TestApp, config};

const KEYS: &str = "
[auth]
ingest = ['in-old', 'in-new']
score = ['sc']
admin = ['root']
[sites.a.auth]
ingest = ['a-in']
score = ['a-sc']
admin = ['a-root']
[sites.a.segments.all]
min_views = 1
[sites.b.segments.all]
min_views = 1";

#[test]
fn each_route_needs_its_role() {
    let app = TestApp::new(KEYS);
    for (method, uri, key) in [
        ("POST", "/events", "in-old"),
        ("POST", "/events", "in-new"),
        ("GET", "/score?user_id=u", "sc"),
        ("POST", "/score", "sc"),
        ("GET", "/segments", "sc"),
        ("GET", "/segments/a:all?user_id=u", "sc"),
        ("GET", "/segments/a:all/users", "root"),
        ("GET", "/users/u", "root"),
        ("GET", "/models", "root"),
        ("POST", "/models/reload", "root"),
        ("DELETE", "/users/u", "root"),
    ] {
        let body = || with(view("u", NOW, "/a"), "site", "a").to_string();
        app.request(method, uri, &[], body()).fails(401, "a key is needed");
        app.with_key("roo", method, uri, body()).fails(401, "not configured");
        let other = if key == "sc" { "in-new" } else { "sc" };
        app.with_key(other, method, uri, body()).fails(403, "role");
        assert!(
            [key, "root"].iter().all(|key| app.with_key(key, method, uri, body()).status < 300),
            "{uri}"
        );
    }
    assert!(["/healthz", "/readyz", "/metrics"].iter().all(|uri| app.get(uri).status == 200));
    app.with_key("sc", "GET", &format!("/score?user_id=u&at={NOW}"), ())
        .fails(403, "at needs an admin key");
}

#[test]
fn a_role_with_no_key_is_closed_once_any_key_exists() {
    TestApp::new("[auth]\ningest = ['in']").get("/score?user_id=u").fails(401, "a key is needed");
}

#[test]
fn a_sites_key_neither_reads_nor_writes_another_site() {
    let app = TestApp::new(KEYS);
    let on_b = with(view("u", NOW, "/b"), "site", "b");
    let receipt = app
        .with_key("a-in", "POST", "/events", json!([view("u", NOW, "/a"), on_b]).to_string())
        .ok();
    assert_eq!(
        (&receipt["accepted"], &receipt["rejected"][0]["code"]),
        (&json!(1), &json!("forbidden_site"))
    );
    app.with_key("in-new", "POST", "/events", on_b.to_string()).ok();

    let get = |key, uri| app.with_key(key, "GET", uri, ());
    assert_eq!(get("sc", "/score?user_id=u").ok()["segments"], json!(["a:all", "b:all"]));
    assert_eq!(get("a-sc", "/score?user_id=u").ok()["segments"], json!(["a:all"]));
    get("a-sc", "/score?user_id=u&site=b").fails(403, "cannot read");
    get("a-sc", "/segments/b:all?user_id=u").fails(403, "cannot read");
    get("a-root", "/segments/b:all/users").fails(403, "cannot read");
    assert_eq!(get("a-sc", "/segments").ok()["segments"].as_array().unwrap().len(), 1);
    assert!(!get("a-root", "/users/u").text.contains("/b"));

    assert_eq!(app.with_key("a-root", "DELETE", "/users/u", ()).status, 204);
    assert_eq!(get("a-sc", "/score?user_id=u").ok()["status"], "unknown_user");
    assert_eq!(get("sc", "/score?user_id=u").ok()["segments"], json!(["b:all"]));
    let earlier_on_b = with(view("u", NOW - 1, "/b"), "site", "b").to_string();
    assert_eq!(app.with_key("root", "POST", "/events", earlier_on_b).ok()["accepted"], 1);
}

#[test]
fn with_no_keys_only_the_local_machine_gets_in() {
    let app = TestApp::new("");
    let get = |headers: &[(&str, &str)]| app.request("GET", "/score?user_id=u", headers, ());
    for host in ["localhost:8080", "127.0.0.1", "[::1]:80", "[::1]"] {
        get(&[("host", host), ("origin", &format!("http://{host}"))]).ok();
    }
    get(&[("host", "localhost.evil.example:8080")]).fails(403, "foreign Host");
    for origin in ["https://evil.example", "null", "http://localhost:3000"] {
        get(&[("host", "localhost:8080"), ("origin", origin)]).fails(403, "foreign Origin");
    }
    let exposed = Service::open(config("[server]\nlisten = '0.0.0.0:0'"), Clock::System);
    assert!(exposed.err().unwrap().to_string().contains("with no keys"));
}

#[test]
fn a_reload_swaps_keys_and_sites_together_or_not_at_all() {
    let app = TestApp::new("[auth]\nadmin = ['old']");
    app.service.reload_config(config("[sites.unguarded]")).unwrap_err();
    assert_eq!(app.with_key("old", "GET", "/segments", ()).ok()["segments"][0]["site"], "default");
    app.service.reload_config(config("[auth]\nadmin = ['new']\n[sites.shop]")).unwrap();
    app.with_key("old", "GET", "/segments", ()).fails(401, "not configured");
    assert_eq!(app.with_key("new", "GET", "/segments", ()).ok()["segments"][0]["site"], "shop");
}

#[test]
fn keys_come_from_the_environment_and_stay_out_of_messages() {
    let variables =
        [("KEHAI_ADMIN_KEYS", "s3cret, two"), ("KEHAI_SITE_MY_SHOP_SCORE_KEYS", "three")];
    let loaded = Config::parse(
        "[auth]\nadmin = ['file']\n[sites.my-shop]",
        variables.map(|(k, v)| (k.into(), v.into())),
    )
    .unwrap();
    assert_eq!(
        loaded.auth.admin.iter().map(|key| key.secret()).collect::<Vec<_>>(),
        ["s3cret", "two"]
    );
    assert_eq!(loaded.site_auth["my-shop"].score[0].secret(), "three");
    assert!(!format!("{loaded:?}").contains("s3cret"));
    for broken in [
        "[auth]\nadmin = [s3cret]",
        "[auth]\nadmin = ['s3cret x']",
        "auth = 's3cret'",
        "[sites.a]\nauth = 's3cret'",
    ] {
        assert!(!Config::parse(broken, []).unwrap_err().to_string().contains("s3cret"), "{broken}");
    }
}
