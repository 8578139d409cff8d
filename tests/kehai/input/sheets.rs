//! The CSV that kehai writes, and the file of queries.

use kehai::input::files::queries::{self, Query};
use kehai::input::sheet::write_row;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{options, saved};
use crate::support::{NOW, assert_says};

fn written(cells: &[&str]) -> String {
    let mut out = Vec::new();
    write_row(&mut out, cells).unwrap();
    String::from_utf8(out).unwrap()
}

fn queries(file: &str, flags: &str) -> Result<Vec<Query>, String> {
    queries::read(&saved(file).1, &options(flags)).map_err(|error| error.to_string())
}

#[test]
fn no_cell_runs_as_a_formula() {
    assert_eq!(written(&["=1+1", "+a", "-a", "@a", "-1+2"]), "'=1+1,'+a,'-a,'@a,'-1+2\n");
    assert_eq!(written(&[" =1", "\t1", "a;=1"]), "\"' =1\",\"'\t1\",\"a;=1\"\n");
    assert_eq!(written(&["-5", "0.25", "'tis", "", "a\"b"]), "-5,0.25,'tis,,\"a\"\"b\"\n");
}

#[test]
fn queries_keep_their_order_and_repeats() {
    let query = |user: &str| Query { user_id: user.to_owned(), at: NOW };
    let file = "Queries\n\nAt;User ID\n2027-01-01 09:00;b\n1798761600;null\n1798761600;b\n";
    let found = queries(file, "--timezone Asia/Tokyo --column url=where").unwrap();
    assert_eq!(found, [query("b"), query("null"), query("b")]);
    assert_eq!(queries("user_id,at\n", "").unwrap(), []);
}

#[test]
fn one_bad_query_fails_the_file() {
    let good = "u,1798761600\n".repeat(200);
    for (bad, cause) in [("u,soon", "soon"), (",1798761600", "user_id"), ("u,", "missing")] {
        let error = queries(&format!("user_id,at\n{good}{bad}\n"), "").unwrap_err();
        assert_says(&error, &["line 202", cause]);
    }
    assert_says(&queries("user_id,when\nu,1\n", "").unwrap_err(), &["--column at=NAME"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(20)
    })]

    #[test]
    fn what_is_written_reads_back_unchanged(
        ids in prop::collection::vec(
            r#"(['=+@" ,;\t\r\n\x00\x{feff}\x{3000}a1-]|1\.2E\+17|NULL|\\N|user_id){1,4}"#,
            200,
        )
    ) {
        let rows: String = ids.iter().map(|id| written(&[id, "1798761600"])).collect();
        let found = queries(&format!("user_id,at\n{rows}"), "").unwrap();
        prop_assert_eq!(found.into_iter().map(|query| query.user_id).collect::<Vec<_>>(), ids);
    }
}
