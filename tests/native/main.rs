//! Tests the libraries together, as the page uses them, on tables that Python writes and reads. Run
//! them with `./x test rust`.

#![cfg(test)]

mod changes;
mod commits;
mod corpus;
mod deleting;
mod findings;
mod interruptions;
mod names;
mod pruning;
mod repair;
mod row_writes;
mod rows;
mod safety;
mod scale;
mod simulators;
mod storage_account;
mod support;
mod traces;
