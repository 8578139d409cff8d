//! `GET /`: the console, as one page that loads nothing else.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("style.css");
/// Each comes after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("dom.js"),
    include_str!("api.js"),
    include_str!("metrics.js"),
    include_str!("traffic.js"),
    include_str!("catalog.js"),
    include_str!("user.js"),
    include_str!("main.js"),
];

struct Console {
    page: String,
    policy: String,
}

static CONSOLE: LazyLock<Console> = LazyLock::new(|| {
    // The modules share one scope here, so only the checkers need their imports.
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let script = lines.filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
    let page = include_str!("page.html")
        .replace("<!-- style -->", &format!("<style>{STYLE}</style>"))
        .replace("<!-- script -->", &format!("<script type=\"module\">{script}</script>"));
    let [script, style] = [&script, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    // Trusted types make the browser refuse any attempt to parse a string as markup.
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    );
    Console { page, policy }
});

/// Open the console
#[utoipa::path(
    get, path = "/", operation_id = "get_console",
    responses((status = 200, description = "A web page.", content((String = "text/html")))),
)]
pub async fn get() -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &CONSOLE.policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, CONSOLE.page.as_str()).into_response()
}
