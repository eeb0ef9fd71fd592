//! Finding SQL in its hosts, the MERGE parser and table lineage.
