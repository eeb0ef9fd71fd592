//! Keeps the JSON Schemas in `docs/schema` equal to the types. `UPDATE_SCHEMAS=1 cargo test --lib schemas` rewrites them.

#[test]
fn the_published_schemas_match_the_types() {
    let schemas = [
        ("report", schemars::schema_for!(crate::model::Report)),
        ("policy", schemars::schema_for!(crate::config::Policy)),
    ];
    for (name, schema) in schemas {
        let path = format!("{}/docs/schema/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let (published, generated) =
            (std::fs::read_to_string(&path).unwrap_or_default(), format!("{:#}\n", schema.as_value()));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &generated).unwrap();
        } else {
            assert!(published == generated, "{path} is out of date");
        }
    }
}
