# The page's script and styles, as strings in the command. The files of each are joined in this order.
html_parts = {
  'html_script': [
    'elements.js',
    'view.js',
    'stacks.js',
    'cards.js',
    'findings.js',
    'overview.js',
    'profiles.js',
    'growth.js',
    'timeline.js',
    'flame_tree.js',
    'flame_graph.js',
    'flame.js',
    'tables.js',
    'memory.js',
    'frame.js',
    'page.js',
  ],
  'html_growth_script': ['elements.js', 'view.js', 'stacks.js', 'cards.js', 'memory.js', 'frame.js', 'growth_page.js'],
  'html_styles': ['page.css', 'overview.css', 'findings.css', 'charts.css', 'memory.css', 'narrow.css'],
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
