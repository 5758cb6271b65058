//! Words a plan for the user. A preview is made from the plan alone, and changes nothing of what is committed.

pub(crate) mod builder;
pub(crate) mod catalog;
pub(crate) mod dispatch;
pub(crate) mod layout;
pub(crate) mod maintenance;
pub(crate) mod new_table;
pub(crate) mod refs;
pub(crate) mod rows;
pub(crate) mod task_report;
