//! Times as databases and spreadsheets print them.

use super::{assert_refused, events, read};
use crate::support::assert_says;

fn table(times: &[&str]) -> String {
    let rows = times.iter().map(|time| format!("u\t{time}\t/a\n"));
    format!("user_id\ttimestamp\turl\n{}", rows.collect::<String>())
}

#[track_caller]
fn assert_reads(times: &[&str], flags: &str, expected: &[&str]) {
    let expected = expected.iter().map(|time| format!("user_id=u timestamp={time} url=/a"));
    assert_eq!(events(table(times), flags), expected.collect::<Vec<_>>(), "{times:?}");
}

#[test]
fn spellings_of_one_instant_agree_whatever_the_flag_says() {
    for spelling in [
        "2027-01-13T15:04:05Z",
        "2027-01-13t15:04:05z",
        "2027-01-13 15:04:05 UTC",
        "2027-01-13 15:04:05.000000 UTC",
        "2027-01-13 15:04:05+00",
        "2027-01-14 00:04:05+09",
        "2027-01-13T20:34:05+05:30",
        "2027-01-13 10:04:05 -0500",
        "2027-01-13 15:04:05 +0000 UTC",
        "2027-01-14 00:04:05 Asia/Tokyo",
        "2027-01-14T00:04:05+09:00[Asia/Tokyo]",
        "13/Jan/2027:16:04:05 +0100",
        "Wed, 13 Jan 2027 15:04:05 GMT",
        "Thu Jan 14 2027 00:04:05 GMT+0900 (Japan Standard Time)",
        "1799852645",
        "1799852645000",
        "1799852645000999",
        "1.799852645E9",
    ] {
        assert_reads(&[spelling], "--timezone America/Chicago", &["2027-01-13T15:04:05.000Z"]);
    }
}

#[test]
fn times_with_no_zone_take_the_flags() {
    for spelling in [
        "2027-01-13 15:04",
        "2027-01-13T15:04:00",
        "2027/1/13 15:04",
        "2027年1月13日 15:04",
        "13.01.2027 15:04",
        "13/01/2027 15:04",
        "1/13/2027 3:04:00 PM",
        "13-Jan-27 15:04",
        "January 13, 2027 at 3:04\u{202f}pm",
        "2027-01-13 15:04:00 JST",
    ] {
        assert_reads(&[spelling], "--timezone Asia/Tokyo", &["2027-01-13T06:04:00.000Z"]);
    }
    assert_reads(&["2027-01-13"], "--timezone -05:00", &["2027-01-13T05:00:00.000Z"]);
    assert_reads(&["1/13/2027 12:00:00,1239 AM"], "", &["2027-01-13T00:00:00.123Z"]);
}

#[test]
fn utc_is_the_default_and_is_stated() {
    let (_, summary) = read(table(&["2027-01-13 15:04"]), "").unwrap();
    assert_says(&summary.remarks()[0], &["read as UTC", "--timezone"]);
}

#[test]
fn daylight_saving_follows_the_zone() {
    let times = ["2027-07-01 12:00", "2027-11-07 01:30 EDT", "2027-11-07 01:30 EST"];
    let utc = ["2027-07-01T16:00:00.000Z", "2027-11-07T05:30:00.000Z", "2027-11-07T06:30:00.000Z"];
    assert_reads(&times, "--timezone America/New_York", &utc);
}

#[test]
fn an_ambiguous_date_is_never_guessed() {
    assert_refused(table(&["01/02/2027"]), "", &["line 2", "01/02/2027", "--date-order"]);
    assert_refused(table(&["13/02/27"]), "", &["--date-order"]);
    assert_refused(table(&["13/02/2027", "02/13/2027"]), "", &["line 3", "another order"]);
    let february = "2027-02-01T00:00:00.000Z";
    assert_reads(&["01/02/2027", "1/2/27"], "--date-order dmy", &[february; 2]);
    assert_reads(&["02/01/2027", "2/1/27"], "--date-order mdy", &[february; 2]);
    assert_reads(&["27/02/01"], "--date-order ymd", &[february]);
    assert_reads(&["31/01/2027", "01/02/2027"], "", &["2027-01-31T00:00:00.000Z", february]);
}

#[test]
fn a_bad_time_names_its_cause() {
    for (time, cause) in [
        ("46400.6278", "spreadsheet's count of days"),
        ("1.79985E+12", "rounded by a spreadsheet"),
        ("2027-02-30 10:00", "not a day of the calendar"),
        ("2027-01-13 15:04 CST", "no certain zone"),
        ("2027-01-13 25:00", "not a time"),
        ("04:05.0", "not a time"),
        ("0001-01-01 00:00:00", "outside 1970 to 2109"),
    ] {
        assert_refused(table(&[time]), "", &["line 2", time, cause]);
    }
}

#[test]
fn a_packed_date_or_a_bare_time_of_day_is_named() {
    assert_refused(table(&["202701011000"]), "", &["no separators"]);
    assert_refused(table(&["10:00:00"]), "", &["has no date"]);
}
