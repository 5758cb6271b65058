//! DataFusion, set up for one thread, no disk, and exact numbers.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::optimizer::Analyzer;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::sqlparser::ast::{self, TimezoneInfo};

use crate::exact::Exact;

/// For sorts, joins and groups. A worker has 4 GiB at most, and DataFusion does not count all that it uses.
pub const MEMORY_LIMIT_BYTES: usize = 1 << 30;
pub const UTC: &str = "+00:00";

/// `uuids` names the columns whose text is a uuid.
pub fn context(uuids: HashSet<String>) -> Result<SessionContext> {
    let mut config = SessionConfig::new().with_target_partitions(1);
    let options = config.options_mut();
    options.execution.time_zone = Some(UTC.to_owned());
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.collect_spans = true;
    options.sql_parser.map_string_types_to_utf8view = false;
    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(MEMORY_LIMIT_BYTES, 1.0)
        .with_disk_manager_builder(no_disk)
        .build_arc()?;
    let mut rules = Analyzer::new().rules;
    rules.insert(0, Arc::new(Exact { uuids }));
    let state = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).with_default_features();
    Ok(SessionContext::new_with_state(
        state.with_analyzer_rules(rules).with_type_planner(Arc::new(IcebergTypes)).build(),
    ))
}

/// TIMESTAMP is in microseconds, as Iceberg's is: nanoseconds end in the year 2262.
#[derive(Debug)]
struct IcebergTypes;

impl TypePlanner for IcebergTypes {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        let data_type = match sql_type {
            ast::DataType::Timestamp(None, zone) => DataType::Timestamp(
                TimeUnit::Microsecond,
                matches!(zone, TimezoneInfo::WithTimeZone | TimezoneInfo::Tz).then(|| UTC.into()),
            ),
            ast::DataType::Uuid => DataType::Utf8,
            ast::DataType::Binary(_) | ast::DataType::Varbinary(_) => DataType::Binary,
            ast::DataType::Custom(name, _) if name.to_string().eq_ignore_ascii_case("long") => DataType::Int64,
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", data_type, true))))
    }
}
