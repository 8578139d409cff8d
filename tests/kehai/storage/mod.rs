mod every_byte;
mod journal;
mod ledger;
mod recovery_table;
mod simulated_disk;
mod simulation;
