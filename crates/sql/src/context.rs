//! Sets DataFusion up for one thread and no disk.

use datafusion::error::Result;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::prelude::SessionConfig;
use icesonde_functions::UTC;

use crate::optimizer::physical_rules;

/// The memory that a query's sorts, joins and groups may hold. A worker has 4 GiB at most, and
/// DataFusion does not count all that it uses.
pub(crate) const MEMORY_LIMIT_BYTES: usize = 1 << 30;

/// Makes DataFusion's state for one query. The time of this call is the one that `now()` gives.
pub(crate) fn new_session_state() -> Result<SessionState> {
    let mut config = SessionConfig::new().with_target_partitions(1);
    let options = config.options_mut();
    options.execution.time_zone = Some(UTC.to_owned());
    options.execution.skip_physical_aggregate_schema_check = true;
    options.optimizer.max_passes = 1;

    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(MEMORY_LIMIT_BYTES, 1.0)
        .with_disk_manager_builder(no_disk)
        .build_arc()?;

    let mut state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_scalar_functions(SessionStateDefaults::default_scalar_functions())
        .with_aggregate_functions(SessionStateDefaults::default_aggregate_functions())
        .with_table_function_list(SessionStateDefaults::default_table_functions())
        .with_physical_optimizer_rules(physical_rules())
        .build();
    state.mark_start_execution();
    Ok(state)
}
