//! The console's page. `.ci/tier2/console` runs it in a browser.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::support::TestApp;

#[test]
fn the_page_needs_no_key_and_may_run_only_what_it_holds() {
    let page = TestApp::new("auth.admin = ['admin-key-0123456789']").get("/");
    assert_eq!(page.status, 200);
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
    for (element, start) in [("script", "<script type=\"module\">"), ("style", "<style>")] {
        let (_, rest) = page.text.split_once(start).unwrap();
        let (source, _) = rest.split_once(&format!("</{element}>")).unwrap();
        let hash = BASE64_STANDARD.encode(Sha256::digest(source));
        assert!(policy.contains(&format!("{element}-src 'sha256-{hash}';")), "{policy}");
    }
}
