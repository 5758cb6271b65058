//! Every action, in the order of the page's list.

use icesonde_insight::maintenance::CHECKPOINTS;

use super::Entry::{Choice, Date, File, Fixed, Lines, Own, Table, Text, Unasked};
use super::Planner::{Catalog, Files, Metadata, Name};
use super::{
    Action, Field, adopt, columns, import, lifecycle, namespaces, new_table, optimize, partitioning, properties, refs,
    rows, tables, upsert,
};

pub(super) const ROWS: &str = "Rows";
pub(super) const OPTIMISE: &str = "Optimise";
const AT: Field = Field("at", "At a snapshot, ref or time (UTC)", Text("main"));
const REF_AGE: Field = Field("max-ref-age", "Keep it until its snapshot's age is", Text("for ever, or e.g. 90d"));
const COLUMN: Field = Field("column", "Column", Choice(columns::named));
const NAMESPACE: Field = Field("name", "Namespace", Text("e.g. sales"));
const NEW_TABLE: Field = Field("name", "Table", Text("e.g. sales.orders"));
const OLD_TABLE: Field = Field("name", "Table", Table);
const PROPERTIES: &str = "e.g. write.target-file-size-bytes=134217728";
const NEW_PROPERTIES: Field = Field("properties", "Properties", Lines(PROPERTIES));
const VERSION: Field = Field("format-version", "Format version", Fixed(&[("2", "2"), ("1", "1"), ("3", "3")]));
const PARTITIONING: Field = Field("partitioning", "Partition by", Text("nothing, or e.g. day(ts)"));
const FOLDER: Field = Field("location", "Folder", Text("the catalog's choice"));
const SOURCE: Field = Field("source", "File or folder", File);
const QUERY: Field = Field("query", "Or a query", Lines("e.g. SELECT * FROM sales.orders WHERE amount > 100"));
const CSV_HEADER: Field =
    Field("header", "CSV header", Fixed(&[("", "Detect"), ("true", "The first line"), ("false", "None")]));
const CSV_DELIMITER: Field = Field("delimiter", "CSV delimiter", Text("detect, or e.g. ; or tab"));
const CSV_QUOTE: Field = Field("quote", "CSV quote", Text("\", or e.g. ' or none"));
const CSV_ESCAPE: Field = Field("escape", "CSV quote escape", Text("a doubled quote, or e.g. \\"));
const CSV_SKIP: Field = Field("skip", "CSV lines to skip", Text("detect, or e.g. 2"));
const WHERE: Field = Field("where", "Where", Lines("e.g. region = 'eu' AND amount < 0"));
const ALIAS: Field = Field("as", "The table's name in the condition", Unasked);
const MODE: Field = Field(
    "mode",
    "Way",
    Fixed(&[
        ("", "As the table's properties say"),
        ("copy-on-write", "Copy-on-write"),
        ("merge-on-read", "Merge-on-read"),
    ]),
);
const LIMIT: Field = Field("limit", "Read at most", Text("2 GiB"));
const KINDS: &[(&str, &str)] = &[
    ("minor", "Minor: merge fragments, and deletes"),
    ("major", "Major: also undersized and much-deleted files"),
    ("full", "Full: every file, and no delete file left"),
    ("bin-pack", "Bin-pack: as Iceberg's planner would"),
    ("sort", "Sort"),
    ("z-order", "Z-order"),
];

pub(super) static ACTIONS: [Action; 32] = [
    Action {
        id: "roll-back",
        group: "History",
        title: "Roll back",
        hint: "Moves a branch to an earlier snapshot. The later ones stay until they expire, so this can be undone. To choose from a list, pin a commit in History.",
        fields: &[
            Field("to", "To a snapshot, ref or time (UTC)", Text("e.g. 2026-03-14 09:30 UTC")),
            Field("branch", "Branch", Text("main")),
        ],
        planner: Files(|setting, base| Box::pin(refs::roll_back(setting, base))),
    },
    Action {
        id: "create-tag",
        group: "History",
        title: "Create a tag",
        hint: "A tag names one snapshot, and keeps it from expiring.",
        fields: &[Field("name", "Name", Text("e.g. audit-2026")), AT, REF_AGE],
        planner: Metadata(refs::create_tag),
    },
    Action {
        id: "create-branch",
        group: "History",
        title: "Create a branch",
        hint: "A branch takes commits of its own, which readers of main do not see.",
        fields: &[Field("name", "Name", Text("e.g. backfill")), AT, REF_AGE],
        planner: Files(|setting, base| Box::pin(refs::create_branch(setting, base))),
    },
    Action {
        id: "fast-forward",
        group: "History",
        title: "Fast-forward a branch",
        hint: "Moves a branch on to a ref that has all of its commits, and more.",
        fields: &[Field("branch", "Branch", Text("main")), Field("to", "To", Choice(refs::all))],
        planner: Files(|setting, base| Box::pin(refs::fast_forward(setting, base))),
    },
    Action {
        id: "drop-ref",
        group: "History",
        title: "Drop a tag or a branch",
        hint: "Its snapshots stay until they expire.",
        fields: &[Field("name", "Tag or branch", Choice(refs::droppable))],
        planner: Metadata(refs::drop),
    },
    Action {
        id: "add-column",
        group: "Layout",
        title: "Add a column",
        hint: "It is optional, and null in the rows that exist. A dot puts it inside a struct.",
        fields: &[
            Field("name", "Name", Text("e.g. address.city")),
            Field("type", "Type", Text("e.g. decimal(9, 2)")),
            Field("doc", "Comment", Text("")),
        ],
        planner: Metadata(columns::add),
    },
    Action {
        id: "rename-column",
        group: "Layout",
        title: "Rename a column",
        hint: "It keeps its id, and so its values.",
        fields: &[COLUMN, Field("to", "New name", Text(""))],
        planner: Metadata(columns::rename),
    },
    Action {
        id: "widen-column",
        group: "Layout",
        title: "Widen a column",
        hint: "An int becomes a long, a float a double, and a decimal gets more digits. No file is rewritten.",
        fields: &[Field("column", "Column", Choice(columns::widenable)), Field("type", "New type", Text("e.g. long"))],
        planner: Metadata(columns::widen),
    },
    Action {
        id: "make-optional",
        group: "Layout",
        title: "Make a column optional",
        hint: "It may then hold nulls. This cannot be turned back.",
        fields: &[Field("column", "Column", Choice(columns::required))],
        planner: Metadata(columns::make_optional),
    },
    Action {
        id: "move-column",
        group: "Layout",
        title: "Move a column",
        hint: "Changes the order among its siblings.",
        fields: &[COLUMN, Field("after", "Place", Choice(columns::places))],
        planner: Metadata(columns::reorder),
    },
    Action {
        id: "drop-column",
        group: "Layout",
        title: "Drop a column",
        hint: "Its values stay in the files, but only earlier snapshots show them.",
        fields: &[COLUMN],
        planner: Files(|setting, base| Box::pin(columns::drop(setting, base))),
    },
    Action {
        id: "set-partitioning",
        group: "Layout",
        title: "Change the partitioning",
        hint: "Give all the fields, such as region, day(ts), bucket(16, id), or the word none. Only new files follow it.",
        fields: &[
            Field("fields", "Partition by", Own(partitioning::current)),
            Field(
                "writers",
                "Jobs that upsert, or overwrite by partition",
                Fixed(&[("", "They may be running"), ("stopped", "They have stopped")]),
            ),
        ],
        planner: Files(|setting, base| Box::pin(partitioning::evolve(setting, base))),
    },
    Action {
        id: "set-properties",
        group: "Layout",
        title: "Set properties",
        hint: "One on each line.",
        fields: &[
            Field("set", "Set", Lines(PROPERTIES)),
            Field("remove", "Remove", Lines("e.g. write.parquet.compression-level")),
        ],
        planner: Metadata(properties::set),
    },
    Action {
        id: "append",
        group: ROWS,
        title: "Append rows",
        hint: "From CSV, JSON Lines or Parquet, dropped here or in the store, or from a query. In Query, INSERT INTO t does the same.",
        fields: &[
            SOURCE,
            QUERY,
            Field("into", "A query's rows go into the columns", Text("of the same names")),
            LIMIT,
            CSV_HEADER,
            CSV_DELIMITER,
            CSV_QUOTE,
            CSV_ESCAPE,
            CSV_SKIP,
        ],
        planner: Files(|setting, base| Box::pin(import::append(setting, base))),
    },
    Action {
        id: "upsert",
        group: ROWS,
        title: "Upsert rows",
        hint: "Each row replaces those that have its key, or else is added.",
        fields: &[
            SOURCE,
            QUERY,
            Field("key", "Key", Own(upsert::usual_key)),
            MODE,
            LIMIT,
            CSV_HEADER,
            CSV_DELIMITER,
            CSV_QUOTE,
            CSV_ESCAPE,
            CSV_SKIP,
        ],
        planner: Files(|setting, base| Box::pin(upsert::upsert(setting, base))),
    },
    Action {
        id: "update",
        group: ROWS,
        title: "Update rows",
        hint: "Both are SQL, as in Query. The preview counts the rows, and shows what each way would cost.",
        fields: &[Field("set", "Set", Lines("e.g. status = 'void', amount = amount * 2")), WHERE, MODE, LIMIT, ALIAS],
        planner: Files(|setting, base| Box::pin(rows::update(setting, base))),
    },
    Action {
        id: "delete",
        group: ROWS,
        title: "Delete rows",
        hint: "The preview counts the rows, and shows what each way would cost.",
        fields: &[WHERE, MODE, LIMIT, ALIAS],
        planner: Files(|setting, base| Box::pin(rows::delete(setting, base))),
    },
    Action {
        id: "optimize",
        group: OPTIMISE,
        title: "Optimise data files",
        hint: "Puts the same rows into better files. Health, Compaction and Clustering link here with the form filled in.",
        fields: &[
            Field("kind", "Kind", Fixed(KINDS)),
            Field("by", "By", Text("for sort and z-order, e.g. customer_id, ts")),
            Field("where", "In the partitions that may match", Text("all, or e.g. ts >= '2026-03-01'")),
            Field("target", "Target size", Text("the table's, or e.g. 128 MB")),
            Field("partitions", "Or only in these, one on each line", Lines("e.g. ts_day=2026-03-14 / region=eu")),
            Field("options", "Options, for bin-pack only", Lines("e.g. min-input-files=2")),
            Field(
                "older-specs",
                "Rows of older partition specs",
                Fixed(&[
                    ("", "Move them, unless a job deletes rows by key"),
                    ("move", "Move them: any such job has stopped"),
                ]),
            ),
            LIMIT,
        ],
        planner: Files(|setting, base| Box::pin(optimize::optimize(setting, base))),
    },
    Action {
        id: "rewrite-manifests",
        group: OPTIMISE,
        title: "Rewrite manifests",
        hint: "Lists the same files in fewer manifests, so that queries plan faster.",
        fields: &[Field("target", "Target size", Text("the table's, or 8 MB"))],
        planner: Files(|setting, base| Box::pin(optimize::rewrite_manifests(setting, base))),
    },
    Action {
        id: "drop-dangling-deletes",
        group: OPTIMISE,
        title: "Drop dangling deletes",
        hint: "Takes out the delete files that apply to no live data file.",
        fields: &[],
        planner: Files(|setting, base| Box::pin(optimize::drop_dangling(setting, base))),
    },
    Action {
        id: "drop-partitions",
        group: "Clean-up",
        title: "Drop old partitions",
        hint: "Takes whole partitions out of the table. Their files stay until the earlier snapshots expire.",
        fields: &[
            Field("date-column", "Partitions of", Choice(lifecycle::partition_sources)),
            Field("before", "Wholly before (UTC)", Date),
        ],
        planner: Files(|setting, base| Box::pin(lifecycle::drop_partitions(setting, base))),
    },
    Action {
        id: "expire-snapshots",
        group: "Clean-up",
        title: "Expire snapshots",
        hint: "Takes old snapshots out of the history. Deleting their files is a second step.",
        fields: &[
            Field("age", "Keep snapshots younger than", Own(lifecycle::usual_age)),
            Field("count", "Keep at least, on each branch", Own(lifecycle::usual_count)),
            Field("checkpoints", "Streaming jobs' last checkpoints", Fixed(CHECKPOINTS)),
        ],
        planner: Files(|setting, base| Box::pin(lifecycle::expire(setting, base))),
    },
    Action {
        id: "remove-orphans",
        group: "Clean-up",
        title: "Remove orphans",
        hint: "Lists the files under the table's location that no snapshot needs. Deleting them is a second step.",
        fields: &[Field("guard", "An orphan is older than", Text("3d"))],
        planner: Files(|setting, base| Box::pin(lifecycle::orphans(setting, base))),
    },
    Action {
        id: "create-namespace",
        group: "Namespaces",
        title: "Create a namespace",
        hint: "A dot puts it inside another.",
        fields: &[NAMESPACE],
        planner: Catalog(|setting| Box::pin(namespaces::create(setting))),
    },
    Action {
        id: "rename-namespace",
        group: "Namespaces",
        title: "Rename a namespace",
        hint: "Its tables get their new names one at a time. No file is moved.",
        fields: &[NAMESPACE, Field("to", "New name", Text(""))],
        planner: Catalog(|setting| Box::pin(namespaces::rename(setting))),
    },
    Action {
        id: "drop-namespace",
        group: "Namespaces",
        title: "Drop a namespace",
        hint: "It must be empty.",
        fields: &[NAMESPACE],
        planner: Catalog(|setting| Box::pin(namespaces::drop(setting))),
    },
    Action {
        id: "create-table",
        group: "Table",
        title: "Create a table",
        hint: "It starts with no rows.",
        fields: &[
            NEW_TABLE,
            VERSION,
            PARTITIONING,
            FOLDER,
            Field("columns", "Columns", Lines("e.g. id long not null, ts timestamptz, tags list<string>")),
            NEW_PROPERTIES,
        ],
        planner: Catalog(|setting| Box::pin(new_table::create(setting))),
    },
    Action {
        id: "import-table",
        group: "Table",
        title: "Create a table from rows",
        hint: "From CSV, JSON Lines or Parquet, dropped here or in the store, or from a query. The preview shows the types that were inferred.",
        fields: &[
            SOURCE,
            QUERY,
            NEW_TABLE,
            PARTITIONING,
            Field(
                "columns",
                "Types, where the inferred ones will not do",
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
        planner: Catalog(|setting| Box::pin(import::create(setting))),
    },
    Action {
        id: "adopt-folder",
        group: "Table",
        title: "Adopt a Hive folder",
        hint: "Makes a table over key=value folders of Parquet or ORC files, and moves none of them.",
        fields: &[
            Field("source", "Hive folder", Text("e.g. s3://lake/hive/orders")),
            NEW_TABLE,
            Field("columns", "Types, where the inferred ones will not do", Lines("e.g. year int, zip string")),
            VERSION,
            Field("location", "Folder for new files", Text("the catalog's choice")),
            NEW_PROPERTIES,
            LIMIT,
        ],
        planner: Catalog(|setting| Box::pin(adopt::adopt(setting))),
    },
    Action {
        id: "register-table",
        group: "Table",
        title: "Register a table",
        hint: "Gives an existing metadata file a name in this catalog.",
        fields: &[
            NEW_TABLE,
            Field("metadata", "Metadata file", Lines("e.g. s3://lake/orders/metadata/00042-….metadata.json")),
        ],
        planner: Catalog(|setting| Box::pin(tables::register(setting))),
    },
    Action {
        id: "rename-table",
        group: "Table",
        title: "Rename a table",
        hint: "No file is moved. A name with no dot stays in its namespace.",
        fields: &[OLD_TABLE, Field("to", "New name", Text("e.g. archive.orders"))],
        planner: Name(|setting| Box::pin(tables::rename(setting))),
    },
    Action {
        id: "drop-table",
        group: "Table",
        title: "Drop a table",
        hint: "Removes its name from the catalog, and none of its files. If the catalog always deletes them, type the table's name to allow it.",
        fields: &[OLD_TABLE, Field("purge", "Let the catalog delete its files", Text("no, or the table's name"))],
        planner: Name(|setting| Box::pin(tables::drop(setting))),
    },
];
