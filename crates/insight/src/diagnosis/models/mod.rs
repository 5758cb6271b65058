//! The figures behind findings and simulators. Nothing here reads a file.

pub(crate) mod account;
pub(crate) mod aged;
pub(crate) mod amoro;
pub(crate) mod bin_pack;
pub(crate) mod burden;
pub(crate) mod checkpoints;
pub(crate) mod damage;
pub(crate) mod expiry;
pub(crate) mod metrics_mode;
pub(crate) mod other_writers;
pub(crate) mod overlap;
pub(crate) mod periods;
pub(crate) mod resorting;
pub(crate) mod safeguards;
pub(crate) mod sorting;
