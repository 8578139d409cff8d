use kehai::report::{page, table};

use super::quotes::{BESIDE_A_RULE, HOSTILE};

#[test]
fn the_page_opens_with_the_verdict_and_ends_with_the_data_check() {
    let page = page(&BESIDE_A_RULE);
    let headings = [
        "as many converters as the best rule",
        "The model against each rule",
        "Every segment",
        "Do they find the same people?",
        "How many visitors should you target?",
        "Can you trust the probabilities?",
        "What matters most",
        "How far back should the model look?",
        "The kinds of model",
        "Data check",
        "Suspected thank-you pages",
    ];
    let places = headings.map(|heading| page.find(heading).expect(heading));
    assert!(places.is_sorted(), "{places:?}");
    assert!(!page.contains("NaN") && !page.contains("inf%"));
}

#[test]
fn the_page_loads_nothing_and_users_text_stays_text() {
    let page = page(&BESIDE_A_RULE);
    for forbidden in ["<script", "<link", "<img", "src=", "url(", "@import", "://"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert!(page.contains("goal &lt;script&gt;alert(1)&lt;/script&gt;"));
    assert!(page.contains("viewed /cart or /&lt;script&gt;"));
    assert!(page.contains("/quote&amp;lt;"));
}

#[test]
fn the_table_keeps_control_characters_from_the_terminal() {
    let table = table(&BESIDE_A_RULE);
    assert!(table.contains(&format!("Goal {HOSTILE}\u{fffd}[2J: The model finds")), "{table}");
    assert!(table.lines().any(|line| line.starts_with("session-logistic ")), "{table}");
}
