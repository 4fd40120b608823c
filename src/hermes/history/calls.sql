-- The latest ?2 browser calls among the latest ?1 messages, the latest first.
-- The result of a call that worked holds the page, and does not leave the database.
SELECT
    messages.id AS id, timestamp, session_id, source, tool_name, tool_call_id,
    CASE
        WHEN instr(substr(content, 1, 600), '"success": true') OR instr(substr(content, 1, 600), '{"result": ') THEN ''
        -- A script's traceback follows its output.
        WHEN length(content) > 14000 THEN substr(content, 1, 8000) || char(10) || substr(content, -6000)
        ELSE content
    END AS failure,
    instr(substr(content, 1, 3000), '"snapshot": "(empty page)"')
        OR instr(substr(content, 1, 600), '"output": "{''url'': ''about:blank''') AS found_nothing,
    instr(substr(content, 1, 600), '"output": "{''url'': ''chrome-error:') > 0 AS shows_error_page
FROM messages JOIN sessions ON sessions.id = session_id
WHERE messages.id > (SELECT max(id) FROM messages) - ?1
    AND role = 'tool'
    AND (
        tool_name GLOB 'browser_*' AND tool_name NOT GLOB 'browser_vault*'
        OR tool_name = 'vision_analyze'
        OR tool_name GLOB 'mcp_*browser_*'
        OR tool_name GLOB 'mcp_*navigate*'
        OR tool_name GLOB 'mcp_*new_page'
        OR tool_name GLOB 'mcp_*_click'
        OR tool_name GLOB 'mcp_*take_s*shot'
    )
ORDER BY messages.id DESC
LIMIT ?2
