; extends

((string_content) @injection.content
  (#lua-match? @injection.content "__global__")
  (#set! injection.language "cuda")
  (#set! injection.include-children))
