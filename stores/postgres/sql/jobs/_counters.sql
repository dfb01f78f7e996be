-- The counters behind charts and metrics. The caller holds the queue's lock, so they add none to wait for.

CREATE OR REPLACE FUNCTION idempotency_tally(in_queue uuid, counter text, amount bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  present CONSTANT bigint := idempotency_ms(now()) / 300000 * 300000;
BEGIN
  IF amount > 0 THEN
    INSERT INTO idempotency_counters AS existing
    VALUES (in_queue, 0, amount, counter), (in_queue, present, amount, counter)
    ON CONFLICT (queue, bucket, name) DO UPDATE SET count = existing.count + excluded.count;
  END IF;
  IF random() < 0.01 THEN
    DELETE FROM idempotency_counters WHERE queue = in_queue AND bucket BETWEEN 1 AND present - 8 * 86400000;
  END IF;
END $$;

-- Adds lengths of time to a histogram: to "<name> <the first bound that is not below it>" and "<name> sum".
CREATE OR REPLACE FUNCTION idempotency_observe(in_queue uuid, histogram text, spans_ms bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  bounds CONSTANT bigint[] := '{100, 500, 1000, 5000, 30000, 120000, 600000, 3600000}';
BEGIN
  INSERT INTO idempotency_counters AS existing
  SELECT in_queue, 0, count(*), histogram || ' ' || coalesce(bounds[width_bucket(ms - 1, bounds) + 1]::text, 'more')
  FROM unnest(spans_ms) AS ms GROUP BY width_bucket(ms - 1, bounds)
  UNION ALL
  SELECT in_queue, 0, coalesce(sum(greatest(ms, 0)), 0), histogram || ' sum' FROM unnest(spans_ms) AS ms
  ON CONFLICT (queue, bucket, name) DO UPDATE SET count = existing.count + excluded.count;
END $$;
