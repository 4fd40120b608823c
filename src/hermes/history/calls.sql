-- The latest ?2 browser calls among the latest ?1 messages, the latest first.
-- The result of a call that worked holds the page, so at most its start leaves the database.
SELECT
    id, timestamp, session_id, source, tool_name, tool_call_id,
    says_success,
    -- Where the browser was afterwards.
    substr(head, max(instr(head, '"url": "http'), instr(head, '{''url'': ''http')), 400) AS landing,
    CASE
        WHEN says_success THEN ''
        -- An MCP server's error, if it has one, comes first.
        WHEN instr(head, '{"result": ') THEN head
        -- A script's traceback follows its output.
        WHEN length(content) > 14000 THEN substr(content, 1, 8000) || char(10) || substr(content, -6000)
        ELSE content
    END AS result,
    instr(substr(content, 1, 3000), '"snapshot": "(empty page)"')
        OR instr(head, '"output": "{''url'': ''about:blank''') AS found_nothing,
    instr(head, '"output": "{''url'': ''chrome-error:') > 0 AS shows_error_page,
    instr(head, '"output": "{''url'': ''http') > 0 AS shows_page
FROM (
    SELECT
        *,
        instr(head, '"success": true') AND NOT instr(head, '"success": false')
            -- A model that sees pictures itself is handed the screenshot.
            OR instr(head, 'Image attached natively') OR instr(head, 'Image loaded into your context') AS says_success
    FROM (
        SELECT messages.id AS id, timestamp, session_id, source, role, tool_name, tool_call_id, content,
            substr(content, 1, 600) AS head
        FROM messages JOIN sessions ON sessions.id = session_id
    )
)
WHERE id > (SELECT max(id) FROM messages) - ?1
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
ORDER BY id DESC
LIMIT ?2
