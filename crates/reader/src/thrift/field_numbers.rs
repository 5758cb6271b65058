//! The field numbers of `parquet.thrift` that several files of this module use.

/// `FileMetaData.schema`, which lists the schema's elements depth first.
pub(super) const SCHEMA: u16 = 2;
/// `FileMetaData.row_groups`.
pub(super) const ROW_GROUPS: u16 = 4;
/// `RowGroup.columns`.
pub(super) const COLUMNS: u16 = 1;
/// `ColumnChunk.meta_data`.
pub(super) const META_DATA: u16 = 3;
/// `type`, which is the first field of both `SchemaElement` and `ColumnMetaData`.
pub(super) const PHYSICAL_TYPE: u16 = 1;
