-- Whether a job's labels, or an item of its payloads, contain one of the spellings. A tab ends an item. A payload
-- without one can have secrets in its item, so it passes unread.
CREATE OR REPLACE FUNCTION idempotency_may_match(searched text, payloads text[], spellings text[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  payload text;
  item text;
  spelling text;
BEGIN
  FOREACH payload IN ARRAY payloads LOOP
    item := split_part(payload, E'\t', 1);
    IF octet_length(item) = octet_length(payload) THEN
      RETURN true;
    END IF;
    searched := searched || item;
  END LOOP;
  searched := lower(searched COLLATE "C");
  FOREACH spelling IN ARRAY spellings LOOP
    IF strpos(searched COLLATE "C", spelling) > 0 THEN
      RETURN true;
    END IF;
  END LOOP;
  RETURN false;
END $$;
