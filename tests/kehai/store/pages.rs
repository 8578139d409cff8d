use kehai::domain::page::{page_of, parsed_page, url_of};
use kehai::domain::pattern::Patterns;
use kehai::domain::time::{LATEST, Span, format_time, parse_time};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn a_url_is_read_as_a_browser_reads_it() {
    for (url, page) in [
        ("https://user:pw@Shop.Example:443/a/b?x=1#top", "shop.example/a/b"),
        ("http://shop.example", "shop.example/"),
        ("http://shop.example:8080/A", "shop.example:8080/A"),
        ("//shop.example/a/../b", "shop.example/b"),
        ("shop.example/a", "shop.example/a"),
        ("/a;jsessionid=2/b;JSESSIONID=1F?x", "/a/b"),
        ("cart.html", "/cart.html"),
        ("/%E6%B0%97%E9%85%8D/a%20b", "/気配/a b"),
        ("/気配/a b", "/気配/a b"),
        ("/100%/what%3F", "/100%25/what%3F"),
        ("https://shop.example\\a", "shop.example/a"),
    ] {
        assert_eq!(page_of(url, &[]).unwrap(), page, "{url}");
    }
    let kept = ["id".to_owned(), "c".to_owned()];
    assert_eq!(page_of("/item.php?id=3&utm=x&c=a+b", &kept).unwrap(), "/item.php?c=a+b&id=3");
    assert!(page_of("mailto:someone@example.com", &[]).is_err());
}

#[test]
fn the_shortcut_agrees_with_the_parser_and_an_exported_url_reads_back() {
    let starts = [
        "https://a.example",
        "http://a.example",
        "https://A.example",
        "https://0x7f.1",
        "",
        "/",
        "//b.example",
        "https://",
    ];
    let parts = [
        "/", "/", "a", "b1", ".", "..", "%2F", "%2e", "%", "%20", " ", "\\", "?", "#", "id=1",
        ";x", "é", "%FF", "\"", "^", "|", "@", ":443",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for round in 0..30_000 {
        let kept = if round % 2 == 0 { vec![] } else { vec!["id".to_owned()] };
        let start = starts.choose(&mut rng).unwrap().to_string();
        let url =
            (0..rng.random_range(1..7)).fold(start, |url, _| url + parts.choose(&mut rng).unwrap());
        let page = page_of(url.trim(), &kept).map(String::from);
        assert_eq!(page, parsed_page(url.trim(), &kept), "{url}");
        if let Ok(page) = page {
            assert_eq!(page_of(url_of(&page).trim(), &kept).unwrap(), page, "{url}");
        }
    }
}

#[test]
fn only_a_star_is_special_in_a_pattern() {
    for (pattern, page, expected) in [
        ("/basket*", "shop.example/basket/2", true),
        ("/basket*", "shop.example/my/basket", false),
        ("*/done.html", "shop.example/a/done.html", true),
        ("https://Shop.example/**/%E6%B0%97", "shop.example/a/b/気", true),
        ("shop.example/a", "other.example/a", false),
        ("/item.php", "/item.php?id=3", true),
        ("/a[1]{b}", "/a[1]{b}", true),
        ("/a?b", "/axb", false),
        ("/out/https://pay.example/*", "shop.example/out/https://pay.example/a", true),
        ("/out/https://pay.example/*", "pay.example/a", false),
        ("*to=https://pay.example/*", "pay.example/a", false),
    ] {
        assert_eq!(
            Patterns::new(vec![pattern.into()]).unwrap().matches(page),
            expected,
            "{pattern} {page}"
        );
    }
    assert!(Patterns::new(vec!["thanks".into()]).is_err());
}

#[test]
fn times_are_kept_to_the_millisecond_rounded_down() {
    for text in [
        "2027-01-02T03:04:05.6789Z",
        "2027-01-02 12:04:05.678+09:00",
        "1798859045.6789",
        "1798859045678",
        "1798859045678999",
        "1.798859045678e12",
    ] {
        assert_eq!(parse_time(text), Some(1_798_859_045_678), "{text}");
    }
    for text in ["2027-01-02T03:04:05", "20270102", "-1", "1e400", "", "9999-01-01T00:00:00Z"] {
        assert_eq!(parse_time(text), None, "{text}");
    }
    assert_eq!("1.5d".parse::<Span>().unwrap().to_string(), "36h");
    assert!(["7", "0d", "-1h", "NaNs"].iter().all(|text| text.parse::<Span>().is_err()));
}

#[test]
fn the_shortcut_for_utc_times_agrees_with_the_parser() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..20_000 {
        let mut text = format_time(rng.random_range(0..=LATEST)).into_bytes();
        let damaged = rng.random_range(0..23);
        text[damaged] = *b"0123456789:-T x".choose(&mut rng).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert_eq!(parse_time(&text), parse_time(&text.replace('Z', "z")), "{text}");
    }
}
