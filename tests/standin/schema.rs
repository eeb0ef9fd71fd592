//! GitHub's published OpenAPI and webhook descriptions, which `scripts/setup/action.sh` installs.
//!
//! Routes give only the fields that mean something. The rest of what GitHub always sends is filled in from the
//! schema, and a field that the schema does not know is a violation, so that a misspelt name cannot agree with
//! the same mistake in the product.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::{Reply, Request};

static API: LazyLock<Description> = LazyLock::new(|| Description::read("openapi"));
static WEBHOOKS: LazyLock<Description> = LazyLock::new(|| Description::read("openapi-webhooks"));

/// Reads the description now, so that no call waits for it.
pub fn load() {
    LazyLock::force(&API);
}

/// Completes a payload, such as that of `pull-request-opened`.
pub fn webhook(name: &str, mut payload: Value) -> Value {
    let schema = &WEBHOOKS.document["webhooks"][name]["post"]["requestBody"]["content"]["application/json"]["schema"];
    assert!(!schema.is_null(), "GitHub has no webhook {name}");
    let problems = WEBHOOKS.complete_and_check(schema, &mut payload);
    assert!(problems.is_empty(), "webhook {name}: {problems:#?}");
    payload
}

/// Completes a successful reply, and gives what is wrong with it or with its request.
pub fn check_call(request: &Request, reply: &mut Reply) -> Vec<String> {
    let Some(operation) = API.operation(request) else { return vec!["GitHub has no such route".into()] };
    let parameters = operation["parameters"].as_array().into_iter().flatten().map(|it| &API.resolve(it)["name"]);
    let unknown = request.query.keys().filter(|name| !parameters.clone().any(|known| known == name.as_str()));
    let mut problems: Vec<String> = unknown.map(|name| format!("unknown parameter {name}")).collect();
    let schema_of = |part| &API.resolve(part)["content"]["application/json"]["schema"];
    if !request.body.is_null() || operation["requestBody"]["required"] == true {
        let schema = schema_of(&operation["requestBody"]);
        API.complete(schema, &mut request.body.clone(), &mut problems);
        problems.extend(API.check(schema, &request.body));
    }
    if reply.status < 300 {
        match operation["responses"].get(reply.status.to_string()).map(schema_of) {
            None => problems.push(format!("undocumented status {}", reply.status)),
            Some(Value::Null) => {}
            Some(schema) => problems.extend(API.complete_and_check(schema, &mut reply.body)),
        }
    }
    problems
}

struct Description {
    document: Value,
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

impl Description {
    fn read(package: &str) -> Self {
        let default = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(".tools");
        let tools = std::env::var_os("TEST_TOOLS").map_or_else(default, PathBuf::from);
        let path = tools.join(format!("node-action/node_modules/@octokit/{package}/generated/api.github.com.json"));
        let text = std::fs::read(&path).unwrap_or_else(|_| panic!("no {}: run scripts/test", path.display()));
        Self { document: serde_json::from_slice(&text).expect("the description"), validators: Mutex::default() }
    }

    /// The route with the most literal segments that fits. A trailing `{path}` or `{ref}` may span several.
    fn operation(&self, request: &Request) -> Option<&Value> {
        let (method, segments) = request.route();
        let method = method.to_lowercase();
        let fits = |template: &str| {
            let parts = || template.trim_matches('/').split('/');
            let is_open = ["/contents/{path}", "/git/ref/{ref}", "/git/matching-refs/{ref}"]
                .iter()
                .any(|end| template.ends_with(end));
            parts().zip(&segments).all(|(part, segment)| part.starts_with('{') || part == *segment)
                && (parts().count() == segments.len() || (is_open && parts().count() < segments.len()))
        };
        let routes = self.document["paths"].as_object()?.iter().filter(|(template, _)| fits(template));
        let routes = routes.filter_map(|(template, route)| Some((template.matches('{').count(), route.get(&method)?)));
        routes.min_by_key(|(holes, _)| *holes).map(|(_, operation)| operation)
    }

    fn resolve<'a>(&'a self, schema: &'a Value) -> &'a Value {
        match schema["$ref"].as_str() {
            Some(target) => self.resolve(self.document.pointer(&target[1..]).expect("a reference")),
            None => schema,
        }
    }

    fn complete_and_check(&self, schema: &Value, value: &mut Value) -> Vec<String> {
        let mut problems = Vec::new();
        self.complete(schema, value, &mut problems);
        problems.extend(self.check(schema, value));
        problems
    }

    fn check(&self, schema: &Value, value: &Value) -> Vec<String> {
        let build = || {
            let mut definitions = Map::new();
            let root = self.standard(schema, &mut definitions);
            let whole = json!({ "allOf": [root], "components": { "schemas": definitions } });
            let options = jsonschema::draft7::options().should_validate_formats(false);
            Arc::new(options.build(&whole).expect("a valid schema"))
        };
        let validator =
            self.validators.lock().expect("validators").entry(schema.to_string()).or_insert_with(build).clone();
        let describe = |error: jsonschema::ValidationError<'_>| {
            format!("{}: {}", error.instance_path(), error.to_string().chars().take(300).collect::<String>())
        };
        validator.iter_errors(value).map(describe).collect()
    }

    /// OpenAPI's dialect as JSON Schema, with the definitions that it reaches.
    fn standard(&self, schema: &Value, definitions: &mut Map<String, Value>) -> Value {
        let Some(keywords) = schema.as_object() else { return schema.clone() };
        if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next())
            && !definitions.contains_key(name)
        {
            definitions.insert(name.to_owned(), Value::Null);
            definitions[name] = self.standard(self.resolve(schema), definitions);
        }
        let mut out = Map::new();
        for (keyword, value) in keywords {
            let mut convert = |schema| self.standard(schema, definitions);
            let converted = match (keyword.as_str(), value) {
                ("properties", Value::Object(all)) => {
                    all.iter().map(|(name, it)| (name.clone(), convert(it))).collect()
                }
                ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => all.iter().map(convert).collect(),
                ("items" | "additionalProperties", _) => convert(value),
                ("description" | "example" | "examples" | "title", _) => continue,
                _ => value.clone(),
            };
            // GitHub's alternatives often overlap.
            out.insert(keyword.replace("oneOf", "anyOf"), converted);
        }
        if schema["nullable"] == true { json!({ "anyOf": [{ "type": "null" }, out] }) } else { out.into() }
    }

    /// The schemas that all apply to `value`, taking the first alternative of its kind.
    fn parts<'a>(&'a self, schema: &'a Value, value: &Value) -> Vec<&'a Value> {
        let schema = self.resolve(schema);
        let list = |keyword| schema[keyword].as_array().into_iter().flatten();
        let fits = |it: &&Value| {
            let it = self.resolve(it);
            it["type"] != "null" && (it["type"] == "array") == value.is_array()
        };
        let inner = list("allOf").chain(list("oneOf").chain(list("anyOf")).find(fits));
        std::iter::once(schema).chain(inner.flat_map(|part| self.parts(part, value))).collect()
    }

    fn complete(&self, schema: &Value, value: &mut Value, problems: &mut Vec<String>) {
        let parts = self.parts(schema, value);
        if let Value::Array(items) = value {
            items.iter_mut().for_each(|item| parts.iter().for_each(|it| self.complete(&it["items"], item, problems)));
        }
        let Value::Object(fields) = value else { return };
        let known: Vec<&Map<String, Value>> = parts.iter().filter_map(|part| part["properties"].as_object()).collect();
        let joined = |name: &str| known.iter().filter_map(|properties| properties.get(name)).collect::<Vec<_>>();
        let required = parts.iter().flat_map(|part| part["required"].as_array()).flatten().filter_map(Value::as_str);
        for name in required {
            if !fields.contains_key(name) {
                fields.insert(name.to_owned(), self.blank(&joined(name)));
            }
        }
        let is_open =
            known.iter().all(|it| it.is_empty()) || parts.iter().any(|it| it["additionalProperties"].is_object());
        for (name, field) in fields {
            let schemas = joined(name);
            match schemas[..] {
                [] if !is_open && !field.is_null() => problems.push(format!("unknown field {name}")),
                [only] => self.complete(only, field, problems),
                _ if field.is_object() || field.is_array() => {
                    self.complete(&json!({ "allOf": schemas }), field, problems)
                }
                _ => {}
            }
        }
    }

    /// The emptiest value that all these schemas allow.
    fn blank(&self, schemas: &[&Value]) -> Value {
        let has_null = |it: &Value, keyword| {
            it[keyword].as_array().is_some_and(|all| all.iter().any(|it| it == "null" || it["type"] == "null"))
        };
        let allows_null = |it: &Value| {
            let it = self.resolve(it);
            it["nullable"] == true
                || it["type"] == "null"
                || ["type", "anyOf", "oneOf"].into_iter().any(|key| has_null(it, key))
        };
        let parts: Vec<&Value> = schemas.iter().flat_map(|schema| self.parts(schema, &Value::Null)).collect();
        if let Some(first) = parts.iter().find_map(|part| part["enum"].get(0)) {
            return first.clone();
        }
        if schemas.iter().all(|schema| allows_null(schema) && self.resolve(schema)["oneOf"].is_null()) {
            return Value::Null;
        }
        match parts
            .iter()
            .find_map(|part| part["type"].as_str().or(part["type"][0].as_str()).filter(|&it| it != "null"))
        {
            Some("string") if parts.iter().any(|part| part["format"] == "date-time") => "2026-01-01T00:00:00Z".into(),
            Some("string") => {
                "x".repeat(parts.iter().find_map(|it| it["minLength"].as_u64()).unwrap_or(1) as usize).into()
            }
            Some("integer" | "number") => 1.into(),
            Some("boolean") => false.into(),
            Some("array") => json!([]),
            _ => json!({}),
        }
    }
}
