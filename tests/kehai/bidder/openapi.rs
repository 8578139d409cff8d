//! The OpenAPI document against the router.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::TestApp;

fn operations(document: &Value) -> impl Iterator<Item = (String, &String, &Value)> {
    document["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().iter();
        methods.map(move |(method, operation)| (method.to_uppercase(), path, operation))
    })
}

#[test]
fn the_document_has_exactly_the_routers_operations() {
    let app = TestApp::new("");
    let (router, mut routed) = (format!("{:?}", app.front), BTreeSet::new());
    // Nodes of a cluster call each other under /peer, and axum adds paths for its fallback.
    let is_public = |path: &&str| {
        path.starts_with('/') && !path.starts_with("/peer") && !path.contains("__private__")
    };
    for path in router.split('"').filter(is_public) {
        let refusal = app.request("TRACE", &path.replace("{id}", "x"), &[], ());
        let methods = refusal.headers["allow"].to_str().unwrap().split(',');
        routed.extend(methods.filter(|&it| it != "HEAD").map(|method| format!("{method} {path}")));
    }
    let document = app.get("/openapi.json").ok();
    let documented = operations(&document).map(|(method, path, _)| format!("{method} {path}"));
    assert_eq!(documented.collect::<BTreeSet<_>>(), routed);
}

#[test]
fn each_operation_names_the_role_that_it_needs() {
    let roles = ["ingest", "score", "admin"];
    let keys = roles.map(|role| format!("auth.{role} = ['{role}-key-0123456789']\n"));
    let app = TestApp::new(&keys.concat());
    for (method, path, operation) in operations(&app.get("/openapi.json").ok()) {
        let (uri, needed) =
            (path.replace("{id}", "x"), operation["security"][0]["key"][0].as_str());
        let is_open = app.request(&method, &uri, &[], "{}").status != 401;
        assert_eq!(is_open, needed.is_none(), "{method} {path}");
        for role in roles {
            let status =
                app.with_key(&format!("{role}-key-0123456789"), &method, &uri, "{}").status;
            let is_allowed = needed.is_none_or(|needed| needed == role || role == "admin");
            assert_eq!(status != 403, is_allowed, "{method} {path} as {role}");
            assert!(operation["responses"][status.to_string()].is_object(), "{path}: {status}");
        }
    }
}

#[test]
fn every_reference_has_its_schema() {
    let reply = TestApp::new("").get("/openapi.json");
    let (document, mut references) = (reply.ok(), reply.text.split("#/components/schemas/"));
    assert!(references.nth(1).is_some());
    for name in references.filter_map(|rest| rest.split('"').next()) {
        assert!(document["components"]["schemas"][name].is_object(), "{name}");
    }
}
