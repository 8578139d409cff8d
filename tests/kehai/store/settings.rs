use kehai::config::Config;

#[test]
fn the_example_configuration_loads() {
    let config = Config::load(Some("config/kehai.toml".as_ref()), []).unwrap();
    assert!(config.sites.get("shop").unwrap().settings.segments.contains_key("basket"));
}

#[test]
fn a_bad_setting_names_its_key() {
    for (toml, words) in [
        ("[server]\nlisen = 'x'", "server.lisen"),
        ("[log]\nlevel = 'warning'", "log.level"),
        ("[storage]", "storage"),
        ("[store]\nmax_memory = 'lots'", "store.max_memory"),
        ("[models]\nreload_every = 10", "models.reload_every"),
        ("[sites.a]\nhorizon = '7 dayz'", "sites.a.horizon"),
        ("[sites.a]\nretention = '7d'\nactive = '8d'", "sites.a.active"),
        ("[sites.a]\nconversion_urls = ['/pay?done=1']", "keep_query"),
        ("[sites.a.segments.s]\ntop_percent = 500", "sites.a.segments.s.top_percent"),
        ("[sites.a.segments.s]\nholdout_percent = 5", "no condition"),
        ("[sites.'a:b']", "sites.a:b"),
        ("[auth]\nscore = ['k']\n[sites.a.auth]\nscore = ['k']", "sites.a.auth"),
        ("\n\nnot toml", "line 3"),
    ] {
        let message = Config::parse(toml, []).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn variables_beat_the_file() {
    let variables =
        [("KEHAI_LISTEN".into(), "127.0.0.1:9".into()), ("KEHAI_RETRAIN".into(), "false".into())];
    let config = Config::parse("[server]\nlisten = '127.0.0.1:7'", variables).unwrap();
    assert_eq!((config.server.listen.port(), config.models.retrain), (9, false));
}

#[test]
fn a_short_retention_shortens_the_default_active_span() {
    let config = Config::parse("[sites.a]\nretention = '14d'", []).unwrap();
    assert_eq!(config.sites.get("a").unwrap().settings.active.to_string(), "14d");
}

#[test]
fn a_misspelt_variable_does_not_pass_in_silence() {
    let parse = |name: &str| Config::parse("", [(name.into(), "x".into())]);
    assert_eq!(parse("KEHAI_MAX_MEMROY").unwrap().unknown_variables, ["KEHAI_MAX_MEMROY"]);
    assert!(parse("KEHAI_ADMIN_KEY").unwrap_err().to_string().contains("KEHAI_ADMIN_KEYS"));
}
