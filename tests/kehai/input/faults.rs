//! Bad rows are counted, and bad files name their cause.

use kehai::input::files::{self, MAX_ROW_BYTES};

use super::{assert_refused, options, read};
use crate::support::{assert_says, gzip};

const HEADER: &str = "user_id,timestamp,url\n";
const GOOD: &str = "u,1798761600,/a\n";

#[test]
fn more_than_one_percent_malformed_fails() {
    let file = |good| format!("{HEADER}{}u,soon,/a\n", GOOD.repeat(good));
    let (found, summary) = read(file(99), "").unwrap();
    assert_eq!(found.len(), 99);
    assert_says(&summary.remarks()[0], &["1 row rejected (bad_timestamp)", "log line 101", "soon"]);
    assert_refused(file(98), "", &["1 of 99 rows are malformed", "log line 100", "soon"]);
}

#[test]
fn rows_with_no_visitor_are_counted_but_not_malformed() {
    let rows = ["", "null", "0", "\\N"].map(|id| GOOD.replacen('u', id, 1)).concat();
    let (_, summary) = read(format!("{HEADER}{GOOD}{rows}"), "").unwrap();
    let counts: Vec<_> = summary.unused.iter().map(|t| (t.first.reason.label(), t.rows)).collect();
    assert_eq!(counts, [("no_user", 2), ("placeholder_user", 2)]);
    assert_refused(format!("{HEADER}{rows}"), "", &["no usable event", "line 2"]);
}

#[test]
fn a_bad_row_costs_only_itself() {
    for (bad, cause) in [
        ("u,1798761600,\"/a", "quote"),
        ("u,1798761600,\"/a\"b", "quote"),
        ("u,1798761600", "2 of the header's 3 cells"),
        ("u,1798761600,/a,b", "4 cells"),
        ("u,,/a", "timestamp is missing"),
        ("u,1798761600,", "url is missing"),
    ] {
        let later = format!("{GOOD}u,1798761600,\"/b\"\n").repeat(50);
        let (found, summary) = read(format!("title\r\n\r\n{HEADER}\n{bad}\n{later}"), "").unwrap();
        assert_eq!(found.len(), 100, "{bad}");
        assert_says(&summary.remarks()[0], &["line 5", cause]);
    }
}

#[test]
fn a_broken_json_line_costs_only_itself() {
    let good = "{\"user_id\":1,\"timestamp\":1798761600,\"url\":\"/a\"}\n".repeat(100);
    for (file, line) in [
        (format!("{good}{{\"user_id\":\n{good}"), "line 101"),
        (format!("600,\"url\":\"/a\"}}\n{good}{good}"), "line 1:"),
    ] {
        let (found, summary) = read(file, "").unwrap();
        assert_eq!(found.len(), 200);
        assert_says(&summary.remarks()[0], &[line, "not valid JSON"]);
    }
    let cut = format!("[\n{}", good.replace('\n', ",\n"));
    assert_refused(cut, "", &["line 102", "array", "ends early"]);
}

#[test]
fn a_bad_file_names_the_cause_and_the_remedy() {
    let clean = format!("{HEADER}{GOOD}");
    let long = "x".repeat(4 * MAX_ROW_BYTES);
    let cases: [(String, &str, &[&str]); 11] = [
        (String::new(), "", &["no usable event", "empty"]),
        (HEADER.into(), "", &["no usable event"]),
        (GOOD.into(), "", &["no header", "--column"]),
        (clean.replace("user_id", "who"), "", &["\"who\"", "--column user_id=NAME"]),
        (clean.replace("timestamp", "when"), "", &["--column timestamp=NAME"]),
        (clean.replace("url", "where"), "", &["--column url=NAME"]),
        (clean.clone(), "--column event=kind", &["--column names \"kind\""]),
        (clean.replace("url", "url,URL"), "", &["two columns"]),
        ("PK\x03\x04".into(), "", &["Excel workbook", "save it as CSV"]),
        (format!("{clean}u,1,{long}\n"), "", &["line 3", "longer than"]),
        (format!("{{\"url\":\"{long}\"}}"), "", &["line 1", "longer than"]),
    ];
    for (file, flags, parts) in cases {
        assert_refused(file, flags, parts);
    }
    let whole = gzip(&clean);
    assert_refused(&whole[..whole.len() - 9], "", &["gzip data is cut short"]);
    let whole = zstd::encode_all(clean.as_bytes(), 1).unwrap();
    assert_refused(&whole[..whole.len() - 3], "", &["zstd data is cut short"]);
}

#[test]
fn a_missing_file_is_named() {
    let error = files::read(&["nowhere.csv".into()], &options(""), |_| {}, |_| Ok(())).unwrap_err();
    assert_says(&error.to_string(), &["nowhere.csv: cannot be read"]);
}

#[test]
fn a_name_that_only_looks_like_a_keyword_earns_a_warning() {
    let remarks = |name| {
        let file = format!("user_id,timestamp,url,event\nu,1798761600,/a,{name}\n");
        read(file, "").unwrap().1.remarks()
    };
    for name in ["Page View", "pageview.", "ｐｕｒｃｈａｓｅ", "order_completed"] {
        assert_says(&remarks(name)[0], &[name, "counts as an action"]);
    }
    assert!(remarks("PageView").is_empty() && remarks("page_ping").is_empty());
}
