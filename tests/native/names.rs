//! These tests cover what a name in FROM means, and `read_csv`.

use futures::executor::block_on;
use icesonde_client::Located;
use icesonde_core::name::parse_table_name;
use icesonde_ui_model::lookup::resolve_name;
use icesonde_ui_model::sources::QuerySource;

use crate::support::assert_matches;
use crate::support::catalog::TestCatalog;
use crate::support::platform::store_settings;
use crate::support::table::Table;

const TRINO_SUFFIX: &str = "7a210b3900000000000000000000000";

/// `sales.orders` has one row, `sales.customers` two, `sales.history` three and `old.orders` four.
fn sales_catalog() -> std::rc::Rc<TestCatalog> {
    let catalog = TestCatalog::new();
    for namespace in ["sales", "old"] {
        catalog.apply(None, "create-namespace", &[("name", namespace)]);
    }
    for (name, rows) in [
        "sales.orders",
        "sales.customers",
        "sales.history",
        "old.orders",
    ]
    .into_iter()
    .zip(1..)
    {
        catalog.put("in/rows.csv", format!("id\n{}", "1\n".repeat(rows)));
        catalog.apply(
            None,
            "import-table",
            &[
                ("name", name),
                ("source", "s3://lake/in/rows.csv"),
                ("properties", "a=b"),
            ],
        );
    }
    catalog
}

fn open_in_catalog(catalog: &TestCatalog, table: &str) -> Table {
    let table = Table::open(
        &catalog.platform,
        &format!("s3://lake/wh/{table}.table"),
        store_settings().with("warehouse", "s3://lake/wh"),
    );
    block_on(table.session.source.catalog.as_ref().unwrap().children(&[])).unwrap();
    table
}

/// Copies a table's metadata file to a folder of its own, which no catalog knows.
fn put_table(catalog: &TestCatalog, folder: &str, table: &str) {
    catalog.put(
        &format!("{folder}/metadata/v1.metadata.json"),
        catalog.get(&catalog.location(table)),
    );
}

fn source(catalog: &TestCatalog, key: &str) -> QuerySource {
    Table::open(
        &catalog.platform,
        &format!("s3://lake/{key}"),
        store_settings(),
    )
    .session
    .source
    .clone()
}

/// Returns the location that a name leads to, `t` for the open table, or the error and its remedy.
fn meaning_of(open: &Table, others: &[QuerySource], name: &str) -> String {
    let start = async |located: Located, _| Ok(located.content.location().to_owned());
    let name = match name.strip_prefix('\'') {
        Some(text) => vec![text.replace('\'', "")],
        None => parse_table_name(name).unwrap(),
    };
    match block_on(resolve_name(
        &open.session.source,
        others,
        "prod",
        &name,
        start,
    )) {
        Ok(found) => found.other.unwrap_or("t".to_owned()),
        Err(problem) => format!("{}. {}", problem.detail, problem.remedy),
    }
}

#[test]
fn a_name_may_begin_with_the_catalogs() {
    let catalog = sales_catalog();
    let orders = open_in_catalog(&catalog, "sales/orders");
    for (name, rows) in [
        ("iceberg.sales.orders", "1"),
        ("ICEBERG.sales.customers", "2"),
        ("AwsDataCatalog.sales.customers", "2"),
        ("iceberg.sales.history", "3"),
        ("iceberg.old.orders", "4"),
        ("iceberg.sales.\"orders$files\"", "1"),
        ("iceberg.old.orders.snapshots", "1"),
        ("appends(iceberg.old.orders, NULL, 'main')", "4"),
    ] {
        assert_eq!(
            orders.sql(&format!("SELECT count(*) FROM {name}")).text(),
            rows,
            "{name}"
        );
    }
    assert_eq!(meaning_of(&orders, &[], "prod.sales.orders"), "t");
    assert_matches(
        meaning_of(&orders, &[], "hive.sales.orders"),
        "there is no table hive.sales.orders",
    );
    assert_matches(
        meaning_of(&orders, &[], "information_schema.tables"),
        "Write SHOW SCHEMAS",
    );
    assert_matches(
        meaning_of(&orders, &[], "hive.sales.orders"),
        "leave it out, and write sales.orders",
    );
    assert_eq!(
        orders
            .sql("SELECT * FROM \"t$properties\" WHERE key = 'a' AND value = 'b'")
            .text(),
        "a,b"
    );

    let insert = "INSERT INTO iceberg.old.orders SELECT * FROM iceberg.sales.customers";
    catalog.apply(Some("sales.orders"), "sql", &[("statement", insert)]);
    assert_eq!(orders.sql("SELECT count(*) FROM old.orders").text(), "6");
}

#[test]
fn a_name_that_could_mean_two_tables_says_how_to_name_each() {
    let catalog = sales_catalog();
    let orders = open_in_catalog(&catalog, "sales/orders");
    let files = [
        "orders.csv",
        "customers.csv",
        "snapshots.csv",
        "notes.csv",
        "notes.tsv",
        "only.csv",
        "sales.csv",
    ]
    .map(|name| {
        catalog.put(&format!("in/{name}"), "id\n1\n");
        source(&catalog, &format!("in/{name}"))
    });
    put_table(&catalog, "copy/sales/customers", "sales.customers");
    let tables = [
        open_in_catalog(&catalog, "old/orders")
            .session
            .source
            .clone(),
        source(&catalog, "copy/sales/customers"),
    ];
    for (others, name, expected) in [
        (
            &files[..],
            "orders",
            "Write t for the open table, or 'orders.csv' for s3://lake/in/orders.csv.$",
        ),
        (
            &files,
            "customers",
            "Write sales.customers for .*, or 'customers.csv' for",
        ),
        (
            &files,
            "snapshots",
            "Write t.snapshots for .*, or 'snapshots.csv' for",
        ),
        (
            &files,
            "notes",
            "Write 'notes.csv' for .*, or 'notes.tsv' for",
        ),
        (&files, "'orders.csv'", "^s3://lake/in/orders.csv$"),
        (&files, "only", "^s3://lake/in/only.csv$"),
        (&files, "sales.orders", "^t$"),
        (
            &files,
            "sales.history",
            "^s3://lake/wh/sales/history/metadata",
        ),
        (&files, "t.history", "^t$"),
        (
            &[],
            "history",
            "Write t.history for .*, or sales.history for",
        ),
        (
            &tables,
            "orders",
            "Write t for the open table, or old.orders for",
        ),
        (&tables, "old.orders", "^s3://lake/wh/old/orders/metadata"),
        (
            &tables,
            "sales.customers",
            "Write prod.sales.customers for .*, or 's3://lake/copy/sales/customers' for",
        ),
        (
            &tables,
            "prod.sales.customers",
            "^s3://lake/wh/sales/customers/metadata",
        ),
    ] {
        assert_matches(meaning_of(&orders, others, name), expected);
    }
}

#[test]
fn a_table_is_found_in_the_folder_that_trino_named() {
    let catalog = sales_catalog();
    put_table(
        &catalog,
        &format!("trino/sales.db/orders-{TRINO_SUFFIX}1"),
        "sales.orders",
    );
    put_table(
        &catalog,
        &format!("trino/sales.db/customer-{TRINO_SUFFIX}2"),
        "sales.customers",
    );
    put_table(
        &catalog,
        &format!("trino/sales.db/customer-old-{TRINO_SUFFIX}3"),
        "old.orders",
    );
    put_table(
        &catalog,
        &format!("trino/logs/clicks-{TRINO_SUFFIX}4"),
        "sales.history",
    );
    let orders = Table::open(
        &catalog.platform,
        &format!("s3://lake/trino/sales.db/orders-{TRINO_SUFFIX}1"),
        store_settings(),
    );
    for (name, folder) in [
        ("customer", "sales.db/customer-7"),
        ("sales.Customer", "sales.db/customer-7"),
        ("iceberg.logs.clicks.files", "logs/clicks-7"),
    ] {
        assert_matches(
            meaning_of(&orders, &[], name),
            &format!("^s3://lake/trino/{folder}"),
        );
    }
    assert_eq!(meaning_of(&orders, &[], "iceberg.sales.orders"), "t");
    assert_matches(meaning_of(&orders, &[], "'../logs'"), "there is no table");

    put_table(
        &catalog,
        &format!("trino/sales.db/customer-{TRINO_SUFFIX}5"),
        "sales.customers",
    );
    assert_matches(
        meaning_of(&orders, &[], "sales.customer"),
        "Write 's3://.*02' for .*, or 's3://.*05' for",
    );
}

#[test]
fn read_csv_and_an_import_take_the_same_settings_and_infer_the_same_types() {
    let catalog = sales_catalog();
    let orders = catalog.open("sales.orders");
    catalog.put(
        "in/part.dat",
        "007;\"say \\\"hi\\\"\";1.1\n;;\n8;\"\";1.10\n",
    );
    let call = concat!(
        r"read_csv('s3://lake/in/part.dat', header => false, delimiter => ';', ",
        r"escape => '\', types => 'column_1 integer')"
    );
    let queried = orders.sql(&format!("SELECT * FROM {call}"));
    assert_eq!(queried.text(), "7,say \"hi\",1.1 null,null,null 8,,1.10");
    let settings = [
        ("header", "false"),
        ("delimiter", ";"),
        ("escape", "\\"),
        ("source", "s3://lake/in/part.dat"),
    ];
    catalog.apply(
        None,
        "import-table",
        &[
            &settings[..],
            &[("name", "new"), ("columns", "column_1 integer")],
        ]
        .concat(),
    );
    assert_eq!(
        catalog.open("new").sql("SELECT * FROM t").rows,
        queried.rows
    );

    catalog.apply(
        None,
        "create-table",
        &[
            ("name", "named"),
            ("columns", "zip string, note string, v double"),
        ],
    );
    catalog.apply(Some("named"), "append", &settings);
    assert_eq!(
        catalog.open("named").sql("SELECT zip, v FROM t").text(),
        "007,1.1 null,null 8,1.1"
    );

    catalog.put("in/a.jsonl", "{\"price\": 1.50, \"at\": {\"n\": 1}}\n");
    catalog.apply(
        None,
        "import-table",
        &[("name", "json"), ("source", "s3://lake/in/a.jsonl")],
    );
    assert_eq!(
        orders.sql("SELECT * FROM 's3://lake/in/a.jsonl'").rows,
        catalog.open("json").sql("SELECT * FROM t").rows
    );

    let duckdb_query = "SELECT r.id FROM read_csv('s3://lake/in/rows.csv', header = true, types = \
         {'id': 'DOUBLE'}) r LIMIT 1";
    assert_eq!(orders.sql(duckdb_query).text(), "1.0");
    for (call, reason) in [
        (
            "'s3://lake/in/part.dat'",
            "If the file is CSV, query it as read_csv",
        ),
        ("read_csv(t)", "this is an Iceberg table"),
        (
            "read_csv('s3://lake/in/a.jsonl')",
            "is not that of a CSV file",
        ),
        (
            "read_csv('s3://lake/in/rows.csv', false)",
            "Write it as read_csv",
        ),
    ] {
        assert_matches(
            orders
                .sql_at(None, &format!("SELECT * FROM {call}"))
                .unwrap_err(),
            reason,
        );
    }
}

#[test]
fn a_query_that_fails_says_how_its_file_was_read() {
    let catalog = sales_catalog();
    catalog.put("in/n.csv", "n\n1\n2\nabout 3\n");
    let failure = catalog
        .open("sales.orders")
        .sql_at(None, "SELECT sum(n) FROM 's3://lake/in/n.csv'")
        .unwrap_err();
    assert_matches(
        failure.remedy,
        "The column n is read as text, because of the value \"about 3\"",
    );
}

#[test]
fn show_lists_the_catalogs_tables_and_namespaces() {
    let catalog = sales_catalog();
    let orders = open_in_catalog(&catalog, "sales/orders");
    assert_eq!(orders.sql("SHOW TABLES").text(), "customers history orders");
    assert_eq!(orders.sql("SHOW TABLES LIKE 'c%'").text(), "customers");
    assert_eq!(orders.sql("show tables from iceberg.OLD;").text(), "orders");
    assert_eq!(orders.sql("SHOW SCHEMAS").text(), "old sales");
    assert_matches(
        &orders
            .sql_at(None, "SHOW TABLES FROM new")
            .unwrap_err()
            .detail,
        "no namespace new",
    );
    assert_matches(
        &orders
            .sql_at(None, "EXPLAIN (TYPE IO) SELECT 1")
            .unwrap_err()
            .detail,
        "EXPLAIN has no TYPE",
    );
    assert_matches(
        orders.sql("SHOW CREATE TABLE old.orders").text(),
        r"CREATE TABLE old.orders \(\s+id bigint\s+\)",
    );
    assert_eq!(
        orders.sql("DESCRIBE iceberg.sales.customers").text(),
        "id,bigint,,"
    );
}

#[test]
fn a_table_whose_name_ends_in_table_keeps_its_name() {
    let catalog = sales_catalog();
    catalog.put(
        "s3://lake/wh/sales/orders.table.table",
        catalog.get("s3://lake/wh/sales/orders.table"),
    );
    let by_pointer = Table::open(
        &catalog.platform,
        "s3://lake/wh/sales/orders.table.table",
        store_settings(),
    );
    assert_eq!(
        by_pointer.session.source.known.name.last().unwrap(),
        "orders.table"
    );
}
