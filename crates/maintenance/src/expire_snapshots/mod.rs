//! Plans the expiry of snapshots.

mod checkpoints;
mod freed_files;
mod plan;
mod settings;

pub use freed_files::{FreedStorage, freed};
pub use plan::{CheckpointPolicy, ExpireSnapshots, Expiry};
pub use settings::{TRINO_LEAST_AGE_MS, check_gc, own_settings, policy, usual_settings};
