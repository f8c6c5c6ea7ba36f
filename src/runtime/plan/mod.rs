//! Keeping to a memory budget: the dry run, the plan made from it, and the paging and accounting that carry it out.

pub mod budget;
pub mod crowd;
pub mod ledger;
pub mod memory_plan;
pub mod paging;
pub mod rehearsal;
pub mod split;
