//! A file as people save it gives the events of the clean one.

use kehai::domain::event::RawEvent;
use kehai::input::files::{self, MAX_ROW_BYTES};

use super::{assert_refused, events, options, read, saved, show};
use crate::support::{assert_says, gzip};

const CLEAN: &str = "user_id,timestamp,url,event
007,2027-01-02T03:04:05Z,/商品,pageview
u2,2027-01-13T15:00:00Z,/cart,purchase
";

fn clean() -> Vec<&'static str> {
    vec![
        "user_id=007 timestamp=2027-01-02T03:04:05.000Z url=/商品 event=pageview",
        "user_id=u2 timestamp=2027-01-13T15:00:00.000Z url=/cart event=purchase",
    ]
}

/// The clean file with each line changed.
fn each_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn ordinary_layouts_give_the_clean_events() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let (first, second) = rows.split_once('\n').unwrap();
    for variant in [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,,,\n"),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("[Report] \"Visits, January\n\nSite,shop\nUser,Time,Event,Event\n{CLEAN}"),
        format!("User ID,Time Stamp, URL ,Event\n{rows}"),
        format!("userId,event_timestamp,page_location,event_name\n{rows}"),
        format!("{header}\n{first}\n\u{feff}{header}\n{second}"),
        format!("{header},goal,note\n{rows}"),
        format!("{header},site,goal\n{}", rows.replace('\n', ",\\N,NULL\n")),
        each_line(|line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        each_line(|line| format!("\"{}\"", line.replace(',', "\", \""))),
        each_line(|line| format!("\"a \"\"note\"\",\r\nin two lines\",{line}")),
    ] {
        let (found, summary) = read(&variant, "").unwrap();
        assert_eq!(found, clean(), "{variant}");
        assert!(summary.remarks().is_empty(), "{variant}");
    }
}

#[test]
fn encodings_and_compression_give_the_clean_events() {
    let marked = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    let (start, end) = CLEAN.as_bytes().split_at(CLEAN.find('商').unwrap() + 1);
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let shift_jis = encoding_rs::SHIFT_JIS.encode(CLEAN).0.into_owned();
    for (bytes, flags) in [
        (utf16(&marked, u16::to_le_bytes), ""),
        (utf16(&marked, u16::to_be_bytes), "--encoding shift_jis"),
        (marked.clone().into_bytes(), "--encoding shift_jis"),
        (utf16(CLEAN, u16::to_le_bytes), "--encoding utf-16le"),
        (gzip(&shift_jis), "--encoding cp932"),
        ([gzip(start), gzip(end)].concat(), ""),
        ([zstd(start), zstd(end)].concat(), ""),
    ] {
        assert_eq!(events(bytes, flags), clean(), "{flags}");
    }
    assert_refused(shift_jis, "", &["line 2", "url", "--encoding"]);
    assert_refused(utf16(CLEAN, u16::to_le_bytes), "", &["--encoding utf-16le"]);
}

#[test]
fn json_gives_the_clean_events() {
    let first = r#"{"User ID":"007","timestamp":"2027-01-02 03:04:05 UTC","url":"/商品","event":"pageview"}"#;
    let second =
        r#"{"event":"purchase","url":"/cart","timestamp":1799852400,"user_id":"u2","x":{}}"#;
    for variant in [
        format!("{first}\n{second}"),
        format!("\u{feff}{first}\r\n \r\n{second}\r\n"),
        format!("[\n  {first},\n  {second}\n]\n"),
        format!("[{first}]\n[]\n[{second}]"),
    ] {
        assert_eq!(events(&variant, ""), clean(), "{variant}");
    }
    let renamed = format!("{first}\n{second}").replace("\"url\"", "\"where\"");
    assert_eq!(events(renamed, "--column url=where"), clean());
}

#[test]
fn flags_name_other_columns_and_beat_the_usual_names() {
    let japanese = CLEAN.replace("user_id,timestamp", "会員,日時");
    assert_eq!(events(japanese, "--column user_id=会員 --column timestamp=日時"), clean());
    let both = "user_id,Visitor,time,timestamp,url\n1,v,12:00,1798761600,/a\n";
    let expected = "user_id=v timestamp=2027-01-01T00:00:00.000Z url=/a";
    assert_eq!(events(both, "--column user_id=visitor"), [expected]);
}

#[test]
fn quotes_keep_an_ids_spaces() {
    let found = events("user_id,timestamp,url\n\" a,b \",1798761600,/a\n", "");
    assert_says(&found[0], &["user_id= a,b  timestamp"]);
}

#[test]
fn a_cookie_sync_table_links_at_the_newest_event() {
    let (sync, log) = (saved("dsp,ssp\nu2,c9\n"), saved(CLEAN));
    let options = options("--column user_id=dsp --column anonymous_id=ssp");
    let mut found = Vec::new();
    let each = |event: &RawEvent<'_>| {
        found.push(show(event));
        Ok(())
    };
    let summary = files::read(&[sync.1, log.1], &options, |_| {}, each).unwrap();
    assert_says(&summary.remarks()[0], &["--column names \"dsp\""]);
    assert_eq!(
        found[2],
        "user_id=u2 timestamp=2027-01-13T15:00:00.000Z event=link anonymous_id=c9"
    );
}

#[test]
fn ids_that_became_numbers_are_named() {
    for id in ["1.2E+17", "1E+15", "\"1,2E+17\"", "\"8202,601\""] {
        assert_refused(CLEAN.replace("007", id), "", &["line 2", "spreadsheet", "as text"]);
    }
    assert_says(&events(CLEAN.replace("007", "12e45"), "")[0], &["user_id=12e45 "]);
    let decimals = CLEAN.replace("007", "7.0").replace("u2", "2.0");
    let remarks = read(decimals.replace("pageview", "Page View"), "").unwrap().1.remarks();
    assert_says(&remarks[0], &["every user_id ends in .0"]);
    assert_eq!(remarks.len(), 2, "each warning comes once: {remarks:?}");
}

#[test]
fn a_long_file_keeps_its_characters_and_lines_across_blocks() {
    let rows = 5 * MAX_ROW_BYTES / 1000;
    let url = format!("/{}", "語".repeat(333));
    let csv =
        format!("user_id,timestamp,url\r\n{}", format!("u,1798761600,{url}\r\n").repeat(rows));
    let object = format!(r#"{{"user_id":"u","timestamp":1798761600,"url":"{url}"}},"#);
    let json = format!("[\n{}", format!("{object}\n").repeat(rows));
    for file in [csv + "oops", json + "7]"] {
        let (found, summary) = read(file, "").unwrap();
        assert_eq!(found.iter().filter(|event| event.ends_with(&url)).count(), rows);
        assert_eq!(summary.unused[0].place.line, rows as u64 + 2);
    }
}

#[test]
fn a_visit_log_does_not_pass_for_a_cookie_sync_table() {
    let log = "user_id,anonymous_id,timestamp,page\nu,a,2027-01-01T00:00:00Z,/basket\n";
    assert_refused(log, "", &["\"page\"", "--column url=NAME"]);
}
