-- For searching: without case or accents. ASCII, the usual case, takes a short cut.
CREATE FUNCTION orderq.fold_text(original text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN octet_length(original) = length(original) THEN lower(original COLLATE "C") COLLATE "default"
                ELSE replace(translate(lower(regexp_replace(normalize(original COLLATE "default", NFKD),
                                                            '[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]', '', 'g')),
                                       'øłđıς', 'oldiσ'), 'ß', 'ss') END
$$;
