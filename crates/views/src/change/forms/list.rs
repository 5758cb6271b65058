//! Lists every action's form, with the fields that several of them share.

use super::definition::FieldInput::{
    Choice, Date, File, Fixed, Hidden, Lines, Table, Text, TextWithExample,
};
use super::definition::{AppliesTo, FormDefinition, FormField, field};
use super::{catalog_actions, choices, data_actions, metadata_actions, repair_actions};
use crate::options::CHECKPOINTS;

/// The group of the forms that change rows.
pub(super) const ROWS: &str = "Rows";
/// The group of the forms that rewrite files and keep the rows.
pub(super) const OPTIMISE: &str = "Compaction";

const AT: FormField = field("at", "Snapshot, ref or time (UTC)", Text("main"));
const REF_AGE: FormField = field("max-ref-age", "Max ref age", Text("forever, or e.g. 90d"));
const COLUMN: FormField = field("column", "Column", Choice(choices::named_columns));
const NAMESPACE: FormField = field("name", "Namespace", Text("e.g. sales"));
const NEW_TABLE: FormField = field("name", "Table", Text("e.g. sales.orders"));
const OLD_TABLE: FormField = field("name", "Table", Table);
const PROPERTIES_EXAMPLE: &str = "e.g. write.target-file-size-bytes=134217728";
const NEW_PROPERTIES: FormField = field("properties", "Properties", Lines(PROPERTIES_EXAMPLE));
const VERSION: FormField = field(
    "format-version",
    "Format version",
    Fixed(&[("2", "2"), ("1", "1"), ("3", "3")]),
);
const PARTITIONING: FormField = field(
    "partitioning",
    "Partition by",
    Text("unpartitioned, or e.g. day(ts)"),
);
const FOLDER: FormField = field("location", "Table location", Text("chosen by the catalog"));
const SOURCE: FormField = field("source", "Source file or folder", File);
const QUERY: FormField = field(
    "query",
    "Source query",
    Lines("e.g. SELECT * FROM sales.orders WHERE amount > 100"),
);
const CSV_HEADER: FormField = field(
    "header",
    "CSV header",
    Fixed(&[("", "Detect"), ("true", "First line"), ("false", "None")]),
);
const CSV_DELIMITER: FormField = field(
    "delimiter",
    "CSV delimiter",
    Text("detect, or e.g. ; or tab"),
);
const CSV_QUOTE: FormField = field("quote", "CSV quote", Text("\", or e.g. ' or none"));
const CSV_ESCAPE: FormField = field(
    "escape",
    "CSV quote escape",
    Text("a doubled quote, or e.g. \\"),
);
const CSV_SKIP: FormField = field("skip", "CSV lines to skip", Text("detect, or e.g. 2"));
const WHERE: FormField = field("where", "Where", Lines("e.g. region = 'eu' AND amount < 0"));
const ALIAS: FormField = field("as", "Table alias", Hidden);
const MODE: FormField = field(
    "mode",
    "Write mode",
    Fixed(&[
        ("", "From table properties"),
        ("copy-on-write", "Copy-on-write"),
        ("merge-on-read", "Merge-on-read"),
    ]),
);
const LIMIT: FormField = field("limit", "Scan limit", Text("2 GiB"));
const KINDS: &[(&str, &str)] = &[
    ("minor", "Minor: merge small files and delete files"),
    (
        "major",
        "Major: also undersized files, and files with many deletes",
    ),
    ("full", "Full: rewrite every file, leaving no delete files"),
    ("bin-pack", "Bin-pack: as in Iceberg's rewrite_data_files"),
    ("sort", "Sort"),
    ("z-order", "Z-order"),
];

/// Every form, in the order of the page's list.
pub(super) static FORMS: [FormDefinition; 34] = [
    FormDefinition {
        id: "roll-back",
        group: "History",
        title: "Roll back",
        hint: "Moves a branch to an earlier snapshot. Later snapshots stay until they expire, so a \
               rollback can be undone. To choose from a list, select a snapshot in History.",
        fields: &[
            field(
                "to",
                "Target snapshot, ref or time (UTC)",
                Text("e.g. 2026-03-14 09:30 UTC"),
            ),
            field("branch", "Branch", Text("main")),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::roll_back,
    },
    FormDefinition {
        id: "create-tag",
        group: "History",
        title: "Create a tag",
        hint: "A tag names one snapshot, and keeps that snapshot from expiring.",
        fields: &[field("name", "Name", Text("e.g. audit-2026")), AT, REF_AGE],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::create_tag,
    },
    FormDefinition {
        id: "create-branch",
        group: "History",
        title: "Create a branch",
        hint: "A branch has its own commits, which readers of main do not see.",
        fields: &[field("name", "Name", Text("e.g. backfill")), AT, REF_AGE],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::create_branch,
    },
    FormDefinition {
        id: "fast-forward",
        group: "History",
        title: "Fast-forward a branch",
        hint: "Moves a branch forward to a ref that contains all of the branch's commits, and \
               newer commits too.",
        fields: &[
            field("branch", "Branch", Text("main")),
            field("to", "Target ref", Choice(choices::refs)),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::fast_forward,
    },
    FormDefinition {
        id: "drop-ref",
        group: "History",
        title: "Drop a tag or a branch",
        hint: "The snapshots of a dropped tag or branch stay until they expire.",
        fields: &[field(
            "name",
            "Tag or branch",
            Choice(choices::droppable_refs),
        )],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::drop_ref,
    },
    FormDefinition {
        id: "add-column",
        group: "Schema and settings",
        title: "Add a column",
        hint: "The new column is optional, and is null in existing rows. Use a dotted name to add \
               a field to a struct.",
        fields: &[
            field("name", "Name", Text("e.g. address.city")),
            field("type", "Type", Text("e.g. decimal(9, 2)")),
            field("doc", "Comment", Text("")),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::add_column,
    },
    FormDefinition {
        id: "rename-column",
        group: "Schema and settings",
        title: "Rename a column",
        hint: "The column keeps its field id, so its values are kept.",
        fields: &[COLUMN, field("to", "New name", Text(""))],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::rename_column,
    },
    FormDefinition {
        id: "widen-column",
        group: "Schema and settings",
        title: "Widen a column",
        hint: "Promotes int to long, float to double, or a decimal to a higher precision. No file \
               is rewritten.",
        fields: &[
            field("column", "Column", Choice(choices::widenable_columns)),
            field("type", "New type", Text("e.g. long")),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::widen_column,
    },
    FormDefinition {
        id: "make-optional",
        group: "Schema and settings",
        title: "Make a column optional",
        hint: "Allows nulls in a required column. This cannot be undone.",
        fields: &[field("column", "Column", Choice(choices::required_columns))],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::make_optional,
    },
    FormDefinition {
        id: "move-column",
        group: "Schema and settings",
        title: "Move a column",
        hint: "Changes a column's position in its table or struct.",
        fields: &[
            COLUMN,
            field("after", "New position", Choice(choices::column_positions)),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::move_column,
    },
    FormDefinition {
        id: "drop-column",
        group: "Schema and settings",
        title: "Drop a column",
        hint: "The column's values stay in the data files, but only earlier snapshots show them.",
        fields: &[COLUMN],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::drop_column,
    },
    FormDefinition {
        id: "set-partitioning",
        group: "Schema and settings",
        title: "Change the partition spec",
        hint: "List every partition field, such as region, day(ts), bucket(16, id), or type none. \
               Only new data files use the new partition spec.",
        fields: &[
            field(
                "fields",
                "Partition by",
                TextWithExample(choices::current_partitioning),
            ),
            field(
                "writers",
                "Upsert or partition overwrite jobs",
                Fixed(&[("", "May be running"), ("stopped", "All stopped")]),
            ),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::set_partitioning,
    },
    FormDefinition {
        id: "set-properties",
        group: "Schema and settings",
        title: "Set properties",
        hint: "Sets or removes table properties. Write one property on each line.",
        fields: &[
            field("set", "Properties to set", Lines(PROPERTIES_EXAMPLE)),
            field(
                "remove",
                "Properties to remove",
                Lines("e.g. write.parquet.compression-level"),
            ),
        ],
        applies_to: AppliesTo::Table,
        parse: metadata_actions::set_properties,
    },
    FormDefinition {
        id: "append",
        group: ROWS,
        title: "Append rows",
        hint: "Appends rows from a query, or from CSV, JSON Lines or Parquet files that you drop \
               here or that are in storage. INSERT INTO t in Query does the same.",
        fields: &[
            SOURCE,
            QUERY,
            field(
                "into",
                "Target columns for a query",
                Text("matched by name"),
            ),
            LIMIT,
            CSV_HEADER,
            CSV_DELIMITER,
            CSV_QUOTE,
            CSV_ESCAPE,
            CSV_SKIP,
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::append,
    },
    FormDefinition {
        id: "upsert",
        group: ROWS,
        title: "Upsert rows",
        hint: "Each source row replaces the table's rows that have the same key, or is inserted if \
               its key is new.",
        fields: &[
            SOURCE,
            QUERY,
            field("key", "Key columns", TextWithExample(choices::usual_key)),
            MODE,
            LIMIT,
            CSV_HEADER,
            CSV_DELIMITER,
            CSV_QUOTE,
            CSV_ESCAPE,
            CSV_SKIP,
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::upsert,
    },
    FormDefinition {
        id: "update",
        group: ROWS,
        title: "Update rows",
        hint: "Write Set and Where in SQL, as in Query. The preview counts the matching rows, and \
               compares the cost of copy-on-write and merge-on-read.",
        fields: &[
            field(
                "set",
                "Set",
                Lines("e.g. status = 'void', amount = amount * 2"),
            ),
            WHERE,
            MODE,
            LIMIT,
            ALIAS,
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::update,
    },
    FormDefinition {
        id: "delete",
        group: ROWS,
        title: "Delete rows",
        hint: "The preview counts the matching rows, and compares the cost of copy-on-write and \
               merge-on-read.",
        fields: &[WHERE, MODE, LIMIT, ALIAS],
        applies_to: AppliesTo::Table,
        parse: data_actions::delete,
    },
    FormDefinition {
        id: "optimize",
        group: OPTIMISE,
        title: "Compact data files",
        hint: "Rewrites data files without changing any row. Minor, major and full follow Apache \
               Amoro, a table maintenance service. Findings, Compaction and Clustering link here \
               with the form filled in.",
        fields: &[
            field("kind", "Strategy", Fixed(KINDS)),
            field(
                "by",
                "Sort columns",
                Text("for sort and z-order, e.g. customer_id, ts"),
            ),
            field(
                "where",
                "Partition filter",
                Text("all partitions, or e.g. ts >= '2026-03-01'"),
            ),
            field(
                "target",
                "Target file size",
                Text("table default, or e.g. 128 MB"),
            ),
            field(
                "partitions",
                "Or list partitions, one per line",
                Lines("e.g. ts_day=2026-03-14 / region=eu"),
            ),
            field(
                "options",
                "Bin-pack options",
                Lines("e.g. min-input-files=2"),
            ),
            field(
                "older-specs",
                "Rows in older partition specs",
                Fixed(&[
                    (
                        "",
                        "Move to the current spec, unless a job deletes rows by key",
                    ),
                    (
                        "move",
                        "Move to the current spec: all such jobs have stopped",
                    ),
                ]),
            ),
            LIMIT,
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::optimize,
    },
    FormDefinition {
        id: "rewrite-manifests",
        group: OPTIMISE,
        title: "Rewrite manifests",
        hint: "Lists the same files in fewer manifests, so that queries plan faster.",
        fields: &[field(
            "target",
            "Target manifest size",
            Text("table default, or 8 MB"),
        )],
        applies_to: AppliesTo::Table,
        parse: data_actions::rewrite_manifests,
    },
    FormDefinition {
        id: "drop-dangling-deletes",
        group: OPTIMISE,
        title: "Drop dangling deletes",
        hint: "Removes from the table the delete files that apply to no live data file.",
        fields: &[],
        applies_to: AppliesTo::Table,
        parse: data_actions::drop_dangling_deletes,
    },
    FormDefinition {
        id: "drop-partitions",
        group: "Cleanup",
        title: "Drop old partitions",
        hint: "Removes entire partitions from the table. Their files stay in storage until the \
               earlier snapshots expire.",
        fields: &[
            field("date-column", "Date column", Choice(choices::dated_columns)),
            field("before", "Older than (UTC)", Date),
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::drop_partitions,
    },
    FormDefinition {
        id: "expire-snapshots",
        group: "Cleanup",
        title: "Expire snapshots",
        hint: "Removes old snapshots from the table's history. Deleting their files from storage \
               is a second step.",
        fields: &[
            field(
                "age",
                "Max snapshot age",
                TextWithExample(choices::usual_age),
            ),
            field(
                "count",
                "Min snapshots per branch",
                TextWithExample(choices::usual_count),
            ),
            field(
                "checkpoints",
                "Streaming jobs' last checkpoints",
                Fixed(CHECKPOINTS),
            ),
        ],
        applies_to: AppliesTo::Table,
        parse: data_actions::expire_snapshots,
    },
    FormDefinition {
        id: "remove-orphans",
        group: "Cleanup",
        title: "Remove orphan files",
        hint: "Lists the files under the table's location that no snapshot references. Deleting \
               those files is a second step.",
        fields: &[field("guard", "Min file age", Text("3d"))],
        applies_to: AppliesTo::Table,
        parse: data_actions::remove_orphans,
    },
    repair_actions::REPAIR,
    repair_actions::ROLL_BACK_TO_WHOLE,
    FormDefinition {
        id: "create-namespace",
        group: "Namespaces",
        title: "Create a namespace",
        hint: "Use a dotted name to create a nested namespace.",
        fields: &[NAMESPACE],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::create_namespace,
    },
    FormDefinition {
        id: "rename-namespace",
        group: "Namespaces",
        title: "Rename a namespace",
        hint: "The namespace's tables are renamed one at a time. No file is moved.",
        fields: &[NAMESPACE, field("to", "New name", Text(""))],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::rename_namespace,
    },
    FormDefinition {
        id: "drop-namespace",
        group: "Namespaces",
        title: "Drop a namespace",
        hint: "The namespace must be empty.",
        fields: &[NAMESPACE],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::drop_namespace,
    },
    FormDefinition {
        id: "create-table",
        group: "Table",
        title: "Create a table",
        hint: "Creates an empty table.",
        fields: &[
            NEW_TABLE,
            VERSION,
            PARTITIONING,
            FOLDER,
            field(
                "columns",
                "Columns",
                Lines("e.g. id long not null, ts timestamptz, tags list<string>"),
            ),
            NEW_PROPERTIES,
        ],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::create_table,
    },
    FormDefinition {
        id: "import-table",
        group: "Table",
        title: "Create a table from data",
        hint: "Creates a table from a query, or from CSV, JSON Lines or Parquet files that you \
               drop here or that are in storage. The preview shows the inferred column types.",
        fields: &[
            SOURCE,
            QUERY,
            NEW_TABLE,
            PARTITIONING,
            field(
                "columns",
                "Column type overrides",
                Lines("e.g. id int not null, ts timestamptz"),
            ),
            VERSION,
            FOLDER,
            NEW_PROPERTIES,
            LIMIT,
            CSV_HEADER,
            CSV_DELIMITER,
            CSV_QUOTE,
            CSV_ESCAPE,
            CSV_SKIP,
        ],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::import_table,
    },
    FormDefinition {
        id: "adopt-folder",
        group: "Table",
        title: "Import a Hive folder",
        hint: "Creates a table over key=value folders of Parquet or ORC files, as Spark's \
               add_files does. No file is moved.",
        fields: &[
            field("source", "Hive folder", Text("e.g. s3://lake/hive/orders")),
            NEW_TABLE,
            field(
                "columns",
                "Column type overrides",
                Lines("e.g. year int, zip string"),
            ),
            VERSION,
            field(
                "location",
                "Location for new files",
                Text("chosen by the catalog"),
            ),
            NEW_PROPERTIES,
            LIMIT,
        ],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::add_files,
    },
    FormDefinition {
        id: "register-table",
        group: "Table",
        title: "Register a table",
        hint: "Adds a table to this catalog from an existing metadata file.",
        fields: &[
            NEW_TABLE,
            field(
                "metadata",
                "Metadata file",
                Lines("e.g. s3://lake/orders/metadata/00042-….metadata.json"),
            ),
        ],
        applies_to: AppliesTo::Catalog,
        parse: catalog_actions::register_table,
    },
    FormDefinition {
        id: "rename-table",
        group: "Table",
        title: "Rename a table",
        hint: "No file is moved. If the new name has no dot, the table stays in its namespace.",
        fields: &[
            OLD_TABLE,
            field("to", "New name", Text("e.g. archive.orders")),
        ],
        applies_to: AppliesTo::Either,
        parse: catalog_actions::rename_table,
    },
    FormDefinition {
        id: "drop-table",
        group: "Table",
        title: "Drop a table",
        hint: "Removes the table from the catalog, and deletes no files. If the catalog always \
               deletes a dropped table's files, type the table's name to allow that.",
        fields: &[
            OLD_TABLE,
            field(
                "purge",
                "Allow the catalog to purge files",
                Text("no, or the table's name"),
            ),
        ],
        applies_to: AppliesTo::Either,
        parse: catalog_actions::drop_table,
    },
];
