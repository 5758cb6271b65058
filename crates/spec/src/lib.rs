//! Apache Iceberg's files and values, under the spec's names. Nothing here does I/O.
//!
//! Start at [`metadata::TableMetadata`]. Each of its snapshots names a [`manifest_list`], whose
//! rows name the [`manifest`] files, whose entries name the data and delete files. A [`predicate`]
//! rules these out by their statistics, which are [`datum::Datum`] values. The `writing` feature
//! adds the encoders.
//!
//! Readers are lenient where a table can still be shown rightly, and return an [`Error`] where it
//! cannot.

mod avro;
pub mod avro_data;
pub mod calendar;
pub mod column_totals;
pub mod compression;
pub mod container_damage;
pub mod datum;
pub mod delete_index;
pub mod deletion_vector;
mod entry_decoder;
mod entry_fields;
mod entry_metrics;
mod entry_values;
mod error;
pub mod instant;
pub mod interval;
mod json;
mod lenient;
mod list_fields;
pub mod literal;
pub mod manifest;
pub mod manifest_edit;
pub mod manifest_entry;
pub mod manifest_list;
mod manifest_summary;
pub mod metadata;
pub mod metrics;
pub mod metrics_config;
pub mod name_mapping;
pub mod numeral;
pub mod partition;
pub mod predicate;
pub mod puffin;
pub mod relocation;
pub mod reserved;
pub mod retention;
pub mod schema;
pub mod schema_json;
pub mod snapshot;
pub mod statistics;
pub mod summary;
mod time_unit;
mod transform;
pub mod value;
pub mod value_kind;
#[cfg(feature = "writing")]
pub mod writing;

pub use crate::error::{Error, Result};
