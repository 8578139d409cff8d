mod every_byte;
mod fixtures;
mod journal;
mod ledger;
mod real_store;
mod recovery_table;
mod simulated_disk;
mod simulation;
