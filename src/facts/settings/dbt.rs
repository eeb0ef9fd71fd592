//! The tests that dbt's property files declare.

use serde_json::Value;

use super::documents::{scalar, yaml};

pub struct DataTest {
    pub model: String,
    /// Empty for a test of the whole model.
    pub column: String,
    pub name: String,
    /// Its options, with those under `config` and `arguments` brought up.
    pub options: serde_json::Map<String, Value>,
}

pub fn data_tests(text: &str) -> Vec<DataTest> {
    let document = text.contains("tests:").then(|| yaml(text)).flatten().unwrap_or_default();
    let items = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
    let sources = items(&document["sources"]).into_iter().flat_map(|source| items(&source["tables"]));
    let mut all = Vec::new();
    for model in ["models", "seeds", "snapshots"].iter().flat_map(|key| items(&document[key])).chain(sources) {
        let columns = items(&model["columns"]).into_iter().map(|column| (scalar(&column["name"]), column));
        for (column, holder) in columns.chain([(String::new(), model.clone())]) {
            for test in [items(&holder["tests"]), items(&holder["data_tests"])].concat() {
                let (name, given) = test
                    .as_object()
                    .and_then(|it| it.iter().next())
                    .map_or((scalar(&test), &Value::Null), |(name, given)| (name.clone(), given));
                let options =
                    [given, &given["config"], &given["arguments"]].into_iter().filter_map(Value::as_object).flatten();
                all.push(DataTest {
                    model: scalar(&model["name"]),
                    column: column.clone(),
                    name,
                    options: options.map(|(key, value)| (key.clone(), value.clone())).collect(),
                });
            }
        }
    }
    all
}

impl DataTest {
    /// How `self` checks less than `old`, if it does.
    pub fn loosened_from(&self, old: &Self) -> Option<String> {
        let count = |test: &Self| test.options.get("values").and_then(Value::as_array).map_or(0, Vec::len);
        let is_looser = |(key, value): &(&String, &Value)| match key.as_str() {
            _ if old.options.get(*key) == Some(value) => false,
            "severity" => scalar(value).eq_ignore_ascii_case("warn"),
            "enabled" => scalar(value) == "false",
            "where" | "error_if" | "row_condition" => true,
            "values" => count(self) > count(old),
            _ => false,
        };
        self.options.iter().find(is_looser).map(|(key, _)| key.clone())
    }
}
