//! dbt's settings as writes, and its tests as guards.

use crate::support::Repo;
use crate::writes::{Files, assert_edits};

const MODEL: &str = "select id, day from {{ source('raw', 'sales') }}\n\
    {% if is_incremental() %} where day > current_date - 3 {% endif %}";
const PROJECT: Files<'_> = &[("dbt_project.yml", "name: shop"), ("models/sales.sql", MODEL)];
const WEAKENED: &str = "block guard-weakened";

#[test]
fn a_model_s_settings_are_compared_wherever_they_are_written() {
    let inline = |settings: &str| format!("{{{{ config({settings}) }}}}\n{MODEL}");
    let merging = inline("materialized='incremental', unique_key='id'");
    let kept = inline("materialized='incremental', unique_key='id', full_refresh=false");
    assert_edits(
        &PROJECT[..1],
        "models/sales.sql",
        &[
            (
                &merging,
                &inline("materialized='incremental', incremental_strategy='insert_overwrite'"),
                "block rows-destroyed",
            ),
            (&merging, &inline("materialized='table'"), "warn rows-destroyed"),
            (&kept, &inline("materialized='table'"), "block rows-destroyed"),
            (&merging, &merging.replace("'id'", "'id', pre_hook='truncate table {{ this }}'"), "block rows-destroyed"),
            (&merging, &merging.replace("'id'", "'sale'"), "block column-unknown, warn merge-key-lost"),
            (&merging, &merging.replace("'id'", "'id', merge_update_columns=['id']"), "warn merge-write-lost"),
            (&inline("materialized='view'"), &inline("materialized='table'"), ""),
        ],
    );
    let properties = "models:\n  - name: sales\n    config: {materialized: incremental, unique_key: [id, day]}";
    assert_edits(PROJECT, "models/a.yml", &[(properties, &properties.replace(", day", ""), "warn merge-key-lost")]);
    let project = "name: shop\nmodels:\n  shop:\n    +materialized: incremental\n    +unique_key: id\n";
    let appending = format!("{project}    +incremental_strategy: append");
    assert_edits(&PROJECT[1..], "dbt_project.yml", &[(project, &appending, "warn merge-became-append")]);
}

#[test]
fn a_contract_is_a_guard_and_names_the_columns() {
    let contract = "models:\n  - name: sales\n    config: {contract: {enforced: true}}\n    columns:\n      \
        - {name: id, constraints: [{type: not_null}]}\n      - {name: day}\n";
    assert_edits(
        PROJECT,
        "models/a.yml",
        &[
            (contract, &contract.replace("true", "false"), WEAKENED),
            (contract, &contract.replace("{type: not_null}", ""), WEAKENED),
            (contract, &format!("{contract}      - {{name: till}}"), "block column-unknown"),
            (contract, &contract.replace("name: day", "name: day, description: When"), ""),
        ],
    );
}

#[test]
fn a_unit_test_may_be_renamed_or_grow() {
    let test = "unit_tests:\n  - name: keeps\n    model: sales\n    given: []\n    expect: {rows: [{id: 1, day: 2}]}\n";
    assert_edits(
        PROJECT,
        "models/a.yml",
        &[
            (test, "version: 2", WEAKENED),
            (test, &format!("{test}    config: {{enabled: false}}"), WEAKENED),
            (test, &test.replace(", day: 2", ""), WEAKENED),
            (test, &test.replace("day: 2", "day: 3"), WEAKENED),
            (test, &test.replace("keeps", "copies"), ""),
            (test, &test.replace("day: 2", "day: 2, till: 3"), ""),
        ],
    );
}

#[test]
fn a_singular_test_may_not_look_at_fewer_rows() {
    let test = "select * from {{ ref('sales') }} where id < 0";
    let orphans = test.replace("where id < 0", "s where not exists (select 1 from a.tills t where t.id = s.id)");
    assert_edits(
        PROJECT,
        "tests/ids.sql",
        &[
            (test, &format!("{test} and false"), WEAKENED),
            (test, &format!("{{{{ config(severity='warn') }}}} {test}"), WEAKENED),
            (test, &test.replace("id < 0", "1 = 0"), WEAKENED),
            (&orphans, &orphans.replace("s.id)", "s.id and t.open)"), "warn guard-weakened"),
            (test, &test.replace('0', "-9"), "warn guard-weakened"),
            (test, &format!("-- No id is negative.\n{}", test.replace("where", "\nWHERE")), ""),
        ],
    );
}

#[test]
fn a_generic_test_may_not_be_emptied() {
    let test = "{% test paid(model) %} select * from {{ model }} where net < 0 {% endtest %}";
    assert_edits(PROJECT, "macros/paid.sql", &[(test, &test.replace("< 0", "< 0 and false"), WEAKENED)]);
}

#[test]
fn the_project_file_may_not_forgive_every_test() {
    let with = |settings: &str| format!("name: shop\n{settings}");
    assert_edits(
        &PROJECT[1..],
        "dbt_project.yml",
        &[
            ("name: shop", &with("data_tests: {shop: {+error_if: '>100'}}"), WEAKENED),
            ("name: shop", &with("unit_tests: {+enabled: false}"), WEAKENED),
            ("name: shop", &with("test-paths: [checks]"), "warn guard-weakened"),
            ("name: shop", &with("data_tests: {+store_failures: true}"), ""),
        ],
    );
}

#[test]
fn a_macro_alters_the_models_that_reach_it_through_another() {
    let mut base = vec![
        ("dbt_project.yml", "name: shop"),
        ("macros/net.sql", "{% macro net(c) %}{{ c }} * {{ rate() }}{% endmacro %}"),
        ("macros/rate.sql", "{% macro rate() %}0.8{% endmacro %}"),
        ("models/sales.sql", "select id, {{ net('gross') }} as net from {{ source('raw', 'sales') }}"),
        ("models/ids.sql", "select id from {{ ref('sales') }}"),
    ];
    base.push(("models/takings.sql", "select sum(net) as total from {{ ref('sales') }}"));
    let repo = Repo::pull_request(&base, &[("macros/rate.sql", "{% macro rate() %}0.7{% endmacro %}")]);
    let altered = &repo.check(&["--no-run", "--only", "delta"]).json()["lineage"]["altered"][0];
    assert_eq!(altered["path"], "macros/rate.sql");
    assert_eq!(altered["paths"], serde_json::json!(["sales.net → takings.total"]));
}

#[test]
fn columns_that_a_loop_names_are_followed_or_assumed() {
    let paths = |names: &str| {
        let model = format!(
            "{{% set all = [] %}}{{% for it in {names} %}}{{% set _ = all.append(it | replace('-', '') | trim) %}}{{% endfor %}}\
             with r as (select id, net * 2 as net from a.b) \
             select {{% for it in all %}} r.`{{{{ it }}}}` as `{{{{ it }}}}`, {{% endfor %}} id from r"
        );
        let base = [PROJECT[0], ("models/sales.sql", &model), ("models/top.sql", "select net from {{ ref('sales') }}")];
        let repo = Repo::pull_request(&base, &[("models/sales.sql", &model.replace('2', "3"))]);
        repo.check(&["--no-run", "--only", "delta"]).json()["lineage"]["altered"][0]["paths"][0].clone()
    };
    assert_eq!(paths("'id-x, -net'.split(',')"), "sales.net → top.net");
    assert_eq!(paths("var('names')"), "sales.* → top.net, counted because the columns could not be followed");
}
