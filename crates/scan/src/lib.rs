//! Scan planning: which files a read needs, and which deletes apply to each. The `reader` crate then reads them.
//!
//! Start at [`run::Run`], which opens a relation, plans a scan of it and gives its batches. `table_scan` plans a
//! snapshot, and `deletes` attaches its delete files. Row changes, traces and metadata tables are relations too.

pub mod appends;
pub mod change_columns;
pub mod changes;
pub mod contents;
pub mod counting_storage;
pub mod delete_file_cache;
pub mod delete_matching;
pub mod external_scan;
pub mod metadata_tables;
pub mod planned_scan;
pub mod row_buffer;
pub mod row_condition;
pub mod run;
pub mod snapshot_files;
pub mod source;
pub mod table_scan;
pub mod trace;
pub mod update_key;
pub mod updates;
