//! What a name in FROM means, and `read_csv`.

use futures::executor::block_on;
use icesonde_client::Located;
use icesonde_core::name::levels;
use icesonde_ui_model::sources::{QuerySource, find};

use crate::support::assert_matches;
use crate::support::lake::Lake;
use crate::support::tab::keys;
use crate::support::table::Table;

const ID: &str = "7a210b3900000000000000000000000";

/// `sales.orders` has one row, `sales.customers` two, `sales.history` three and `old.orders` four.
fn catalog() -> std::rc::Rc<Lake> {
    let lake = Lake::new();
    for namespace in ["sales", "old"] {
        lake.apply(None, "create-namespace", &[("name", namespace)]);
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
        lake.put("in/rows.csv", format!("id\n{}", "1\n".repeat(rows)));
        lake.apply(
            None,
            "import-table",
            &[
                ("name", name),
                ("source", "s3://lake/in/rows.csv"),
                ("properties", "a=b"),
            ],
        );
    }
    lake
}

fn in_catalog(lake: &Lake, table: &str) -> Table {
    let table = Table::open(
        &lake.tab,
        &format!("s3://lake/wh/{table}.table"),
        keys().with("warehouse", "s3://lake/wh"),
    );
    block_on(table.session.source.catalog.as_ref().unwrap().children(&[])).unwrap();
    table
}

/// A copy of a table's metadata file in a folder of its own, which no catalog knows.
fn put_table(lake: &Lake, folder: &str, table: &str) {
    lake.put(
        &format!("{folder}/metadata/v1.metadata.json"),
        lake.get(&lake.location(table)),
    );
}

fn source(lake: &Lake, key: &str) -> QuerySource {
    Table::open(&lake.tab, &format!("s3://lake/{key}"), keys())
        .session
        .source
        .clone()
}

/// The location that a name leads to, `t` for the open table, or the error's remedy.
fn meaning(open: &Table, others: &[QuerySource], name: &str) -> String {
    let start = async |located: Located, _| Ok(located.target.location().to_owned());
    let name = name.strip_prefix('\'').map_or_else(
        || levels(name).unwrap(),
        |text| vec![text.replace('\'', "")],
    );
    match block_on(find(&open.session.source, others, "prod", &name, start)) {
        Ok((location, _)) => location.unwrap_or("t".to_owned()),
        Err(problem) => format!("{}. {}", problem.detail, problem.remedy),
    }
}

#[test]
fn a_name_may_begin_with_the_catalogs() {
    let lake = catalog();
    let orders = in_catalog(&lake, "sales/orders");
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
    assert_eq!(meaning(&orders, &[], "prod.sales.orders"), "t");
    assert_matches(
        meaning(&orders, &[], "hive.sales.orders"),
        "there is no table hive.sales.orders",
    );
    assert_matches(
        meaning(&orders, &[], "information_schema.tables"),
        "Write SHOW SCHEMAS",
    );
    assert_matches(
        meaning(&orders, &[], "hive.sales.orders"),
        "leave it out, and write sales.orders",
    );
    assert_eq!(
        orders
            .sql("SELECT * FROM \"t$properties\" WHERE key = 'a' AND value = 'b'")
            .text(),
        "a,b"
    );

    let insert = "INSERT INTO iceberg.old.orders SELECT * FROM iceberg.sales.customers";
    lake.apply(Some("sales.orders"), "sql", &[("statement", insert)]);
    assert_eq!(orders.sql("SELECT count(*) FROM old.orders").text(), "6");
}

#[test]
fn a_name_that_could_mean_two_tables_says_how_to_name_each() {
    let lake = catalog();
    let orders = in_catalog(&lake, "sales/orders");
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
        lake.put(&format!("in/{name}"), "id\n1\n");
        source(&lake, &format!("in/{name}"))
    });
    put_table(&lake, "copy/sales/customers", "sales.customers");
    let tables = [
        in_catalog(&lake, "old/orders").session.source.clone(),
        source(&lake, "copy/sales/customers"),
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
        assert_matches(meaning(&orders, others, name), expected);
    }
}

#[test]
fn a_table_is_found_in_the_folder_that_trino_named() {
    let lake = catalog();
    put_table(
        &lake,
        &format!("trino/sales.db/orders-{ID}1"),
        "sales.orders",
    );
    put_table(
        &lake,
        &format!("trino/sales.db/customer-{ID}2"),
        "sales.customers",
    );
    put_table(
        &lake,
        &format!("trino/sales.db/customer-old-{ID}3"),
        "old.orders",
    );
    put_table(&lake, &format!("trino/logs/clicks-{ID}4"), "sales.history");
    let orders = Table::open(
        &lake.tab,
        &format!("s3://lake/trino/sales.db/orders-{ID}1"),
        keys(),
    );
    for (name, folder) in [
        ("customer", "sales.db/customer-7"),
        ("sales.Customer", "sales.db/customer-7"),
        ("iceberg.logs.clicks.files", "logs/clicks-7"),
    ] {
        assert_matches(
            meaning(&orders, &[], name),
            &format!("^s3://lake/trino/{folder}"),
        );
    }
    assert_eq!(meaning(&orders, &[], "iceberg.sales.orders"), "t");
    assert_matches(meaning(&orders, &[], "'../logs'"), "there is no table");

    put_table(
        &lake,
        &format!("trino/sales.db/customer-{ID}5"),
        "sales.customers",
    );
    assert_matches(
        meaning(&orders, &[], "sales.customer"),
        "Write 's3://.*02' for .*, or 's3://.*05' for",
    );
}

#[test]
fn read_csv_and_an_import_take_the_same_settings_and_infer_the_same_types() {
    let lake = catalog();
    let orders = lake.open("sales.orders");
    lake.put(
        "in/part.dat",
        "007;\"say \\\"hi\\\"\";1.1\n;;\n8;\"\";1.10\n",
    );
    let call = r"read_csv('s3://lake/in/part.dat', header => false, delimiter => ';', escape => '\', types => 'column_1 integer')";
    let queried = orders.sql(&format!("SELECT * FROM {call}"));
    assert_eq!(queried.text(), "7,say \"hi\",1.1 null,null,null 8,,1.10");
    let settings = [
        ("header", "false"),
        ("delimiter", ";"),
        ("escape", "\\"),
        ("source", "s3://lake/in/part.dat"),
    ];
    lake.apply(
        None,
        "import-table",
        &[
            &settings[..],
            &[("name", "new"), ("columns", "column_1 integer")],
        ]
        .concat(),
    );
    assert_eq!(lake.open("new").sql("SELECT * FROM t").rows, queried.rows);

    lake.apply(
        None,
        "create-table",
        &[
            ("name", "named"),
            ("columns", "zip string, note string, v double"),
        ],
    );
    lake.apply(Some("named"), "append", &settings);
    assert_eq!(
        lake.open("named").sql("SELECT zip, v FROM t").text(),
        "007,1.1 null,null 8,1.1"
    );

    lake.put("in/a.jsonl", "{\"price\": 1.50, \"at\": {\"n\": 1}}\n");
    lake.apply(
        None,
        "import-table",
        &[("name", "json"), ("source", "s3://lake/in/a.jsonl")],
    );
    assert_eq!(
        orders.sql("SELECT * FROM 's3://lake/in/a.jsonl'").rows,
        lake.open("json").sql("SELECT * FROM t").rows
    );

    let duckdbs = "SELECT r.id FROM read_csv('s3://lake/in/rows.csv', header = true, types = {'id': 'DOUBLE'}) r LIMIT 1";
    assert_eq!(orders.sql(duckdbs).text(), "1.0");
    for (call, reason) in [
        (
            "'s3://lake/in/part.dat'",
            "If it is CSV, query it as read_csv",
        ),
        ("read_csv(t)", "this is an Iceberg table"),
        ("read_csv('s3://lake/in/a.jsonl')", "it is not CSV"),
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
    let lake = catalog();
    lake.put("in/n.csv", "n\n1\n2\nabout 3\n");
    let failure = lake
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
    let lake = catalog();
    let orders = in_catalog(&lake, "sales/orders");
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
