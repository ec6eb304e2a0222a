package store

// PostgreSQL's planner takes a tenant or an owner that its statistics have not
// met to hold one row. Any index that begins with the tenant then looks as good
// as the right one, and an add reads its owner's every memory. So, as on SQLite,
// it is told that all of them are large, and is not shown which one is meant.

// assumeLargeOwners runs on the tables that a migration made. The small sample
// keeps one common value's frequency from overriding the stated figures.
const assumeLargeOwners = `
DO $$ DECLARE c record; BEGIN
	FOR c IN SELECT t.oid::regclass AS name, attname, CASE
			WHEN attname NOT IN ('tenant', 'part', 'owner', 'seq') THEN 0 -- as sampled
			WHEN attname = 'seq' OR attname <> 'tenant' AND relname IN ('partitions', 'owners') THEN -1 -- all differ
			ELSE 1 END AS kinds
		FROM pg_class t JOIN pg_attribute ON attrelid = t.oid
		WHERE t.relkind = 'r' AND t.xmin = pg_current_xact_id()::xid AND attnum > 0 AND NOT attisdropped
	LOOP
		EXECUTE format('ALTER TABLE %1$s ALTER %2$I SET STATISTICS 1, ALTER %2$I SET (n_distinct = %3$s)', c.name, c.attname, c.kinds);
	END LOOP;
END $$;`

// planOnIndexes lasts for one transaction, which suits a pooler. It also turns
// off what the planner would do only because it now expects many rows.
const planOnIndexes = `set_config('plan_cache_mode', 'force_generic_plan', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)`
