//! The MCP server, through the official TypeScript SDK's client.

use serde_json::json;

use crate::{FARE, assert_has, node, tram};

#[test]
fn a_client_lists_the_tools_and_calls_each() {
    let repo = tram();
    repo.write("tram/fare.py", FARE.replace("33", "43"));
    let calls = json!([
        ["check", {}],
        ["check", { "run": true }],
        ["check", { "patch": "--- /dev/null\n+++ b/.patchgate.toml\n@@ -0,0 +1 @@\n+skip = ['tamper']\n" }],
        ["impact", { "path": "tram" }],
        ["explain", { "rule": "hidden-text" }],
        ["explain", { "rule": "hiden-text" }],
        ["check", { "patch": "nonsense" }],
        ["check", { "holdout": "../holdout" }],
    ]);
    let seen =
        node("mcp_client.cjs", &[env!("CARGO_BIN_EXE_patchgate"), repo.path.to_str().unwrap(), &calls.to_string()]);
    assert_eq!(
        (&seen["server"]["name"], &seen["server"]["version"]),
        (&json!("patchgate"), &json!(env!("CARGO_PKG_VERSION")))
    );
    assert_eq!(seen["errors"], json!([]));

    let tools = seen["tools"].as_array().unwrap();
    assert_eq!(tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["check", "explain", "impact"]);
    for tool in tools {
        assert_has(tool["description"].as_str().unwrap(), &["Use it", "Do not use it", "Cost:"]);
    }
    let expected = [
        (false, "PASS. No tests were run."),
        (false, "assert fare(1) == 155"),
        (false, "policy-loosened"),
        (false, "caller tram/fare.py:9 day_pass"),
        (false, "## What to do"),
        (true, "Did you mean `hidden-text`?"),
        (true, "Could not check"),
        (true, "unknown field `holdout`"),
    ];
    for (index, (is_error, text)) in expected.into_iter().enumerate() {
        assert_has(seen["replies"][index]["text"].as_str().unwrap(), &[text]);
        assert_eq!(seen["replies"][index]["isError"], is_error, "{text}");
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "M tram/fare.py");
}

#[test]
fn a_long_check_tells_the_client_of_its_progress() {
    let repo = tram();
    repo.write("tests/test_slow.py", "import time\n\n\ndef test_slow():\n    assert time.sleep(5) is None\n");
    let calls = json!([["check", { "run": true }]]).to_string();
    let seen = node("mcp_client.cjs", &[env!("CARGO_BIN_EXE_patchgate"), repo.path.to_str().unwrap(), &calls]);
    let progress: Vec<f64> = serde_json::from_value(seen["replies"][0]["progress"].clone()).unwrap();
    assert!(progress.len() >= 2 && progress.is_sorted_by(|a, b| a < b), "{seen}");
}
