# The page's script and styles, as strings in the command. The files of each are joined in this order.
html_parts = {
  'html_script': ['elements.js', 'findings.js', 'flame.js', 'timeline.js', 'tables.js', 'page.js'],
  'html_styles': ['page.css', 'findings.css', 'charts.css'],
}

html_assets = []
foreach name, parts : html_parts
  html_assets += custom_target(
    name,
    input: parts,
    output: name + '.c',
    command: [find_program('embed.sh'), name, '@INPUT@'],
    capture: true,
  )
endforeach
